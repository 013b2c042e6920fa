package position

import "strings"

// These begin the bodies of uuid boxes.
const (
	uuidBytes  = 16
	canonUUID  = "\x85\xc0\xb6\x87\x82\x0f\x11\xe0\x81\x11\xf4\xce\x46\x2b\x6a\x48"
	garminUUID = "\x9b\x63\x0f\x8d\x63\x74\x40\xec\x82\x04\xbc\x5f\xf5\x09\x17\x28"
	flirUUID   = "\x7f\x2e\x21\x00\x8b\x46\x49\x18\xaf\xb1\xde\x70\x9a\x74\xf6\xf5"
	xmpUUID    = "\xbe\x7a\xcf\xcb\x97\xa9\x42\xe8\x9c\x71\x99\x94\x91\xe3\xaf\xac"
)

// dashcamBlock begins the blocks that Novatek's dashcams put between frames, behind their size.
const dashcamBlock = "freeGPS "

// cleanVendorBox cleans any other box, most often one that no standard describes.
func (f *boxFile) cleanVendorBox(b box) {
	body := b.body
	switch {
	case b.kind == "uuid" && body.startsWith(canonUUID):
		f.cleanBoxes(body.from(uuidBytes))
	case b.kind == "uuid" && body.startsWith(xmpUUID):
		cleanXMP(body.from(uuidBytes))
	case b.kind == "uuid" && (body.startsWith(garminUUID) || body.startsWith(flirUUID)):
		body.from(uuidBytes).erase()
	case b.kind == "CMT4":
		// Canon's CR3 has the GPS directory as a TIFF of its own.
		if t, ok := openTIFF(body); ok {
			t.cleanGPS(t.firstDirectory())
		}
	case b.kind == "GPMF":
		cleanGPMF(body)
	case b.kind == "NCTG":
		cleanNikonTags(body)
	case b.kind == "PENT" && body.text(0xc7, 4) == "GPS_":
		// Pentax has a latitude and a longitude at fixed places.
		eraseRationals(body.sub(0xd1, 24))
		eraseRationals(body.sub(0xeb, 24))
	case b.kind == "gps ":
		// This is an index of blocks, or a log in text.
		f.cleanDashcamBlocks(body)
		cleanText(body)
	case b.kind == "GPS " || b.kind == "gps0":
		// These are the logs of dashcams.
		if !body.blank() {
			b.drop()
		}
	case b.kind == "free" && body.startsWith(dashcamBlock[4:]):
		body.from(4).erase()
	case strings.HasPrefix(b.kind, "\xa9"):
		// These are titles and comments, which a person has written.
	default:
		// Boxes may lie in here too: an old copy of the metadata in free space, or those that damage has cut off.
		cleanVendorData(body)
		f.cleanStrayBoxes(body)
	}
}

// cleanStrayBoxes finds the boxes that can hold a position by their kinds alone.
func (f *boxFile) cleanStrayBoxes(r region) {
	// Each kind has with it the zeros that must follow, which makes a chance match rare.
	needles := []string{"loci\x00\x00\x00\x00", "ilst\x00\x00", "trak\x00\x00\x00", "moov\x00\x00\x00", "udta\x00\x00"}
	for _, end := range r.ends(vendorBytes) {
		end.search(needles, false, func(_ string, at int64) int64 {
			for b := range boxes(end.from(at - 4)) {
				if b.kind != "" {
					b.whole.once("box", func() { f.cleanBox(b) })
				}
				break
			}
			return 0
		})
	}
}

// cleanDashcamBlocks erases the blocks that an index lists.
func (f *boxFile) cleanDashcamBlocks(index region) {
	for at := int64(8); index.has(at, 8); at += 8 {
		block := f.sub(index.big(at, 4), index.big(at+4, 4)).from(4)
		if block.startsWith(dashcamBlock) {
			block.from(int64(len(dashcamBlock))).erase()
		}
	}
}

// cleanNikonTags cleans the tags of a Nikon's video: each a number, a type of TIFF and a count before its value.
func cleanNikonTags(r region) {
	const gpsTags = 0x1200000
	for at := int64(0); r.has(at, 8); {
		tag, kind := r.big(at, 4), r.big(at+4, 2)
		if kind >= int64(len(typeBytes)) {
			return
		}
		value := r.sub(at+8, r.big(at+6, 2)*typeBytes[kind])
		if tag == gpsTags+tagLatitude || tag == gpsTags+tagLongitude {
			eraseRationals(value)
		}
		at += 8 + value.size
	}
}

// cleanFLIR cleans the records of a thermal camera, which a directory lists.
func cleanFLIR(r region) {
	const entryBytes, recordGPS = 32, 0x2b
	// The version shows the byte order.
	order := tiff{littleEndian: r.big(0x14, 4) >= 200}
	directory := r.sub(order.number(r, 0x18, 4), entryBytes*min(order.number(r, 0x1c, 4), maxFields))
	for at := int64(0); directory.has(at, entryBytes); at += entryBytes {
		record := r.sub(order.number(directory, at+0x0c, 4), order.number(directory, at+0x10, 4))
		if order.number(directory, at, 2) != recordGPS {
			sweepEnds(record, windowBytes)
		} else if !record.sub(0x10, 16).blank() {
			record.fill(zeros)
		}
	}
}

// cleanInsta360 cleans the trailer of an Insta360 camera, whose records each end with their type and length.
func cleanInsta360(r region) {
	const magic, footerBytes, recordGPS = "8db42d694ccc418790edff439fe026bf", 78, 0x700
	if !r.last(int64(len(magic))).startsWith(magic) {
		return
	}
	trailer := r.last(r.last(footerBytes).little(38, 4))
	for end := trailer.size - footerBytes; trailer.has(end, 6) && trailer.little(end, 2) != 0; {
		length := trailer.little(end+2, 4)
		if trailer.little(end, 2) == recordGPS {
			trailer.sub(end-length, length).erase()
		}
		end -= length + 6
	}
}
