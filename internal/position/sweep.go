package position

import "strings"

// sweepBytes is how much of each end of a larger region is swept.
const sweepBytes = 16 << 20

// These begin what a sweep looks for.
const (
	jpegMagic        = "\xff\xd8\xff"
	exifMagic        = "Exif\x00\x00"
	littleTIFFMagic  = "II*\x00\x08\x00\x00\x00"
	bigTIFFMagic     = "MM\x00*\x00\x00\x00\x08"
	xmpMagic         = "<rdf:RDF"
	sonyClipMagic    = "<NonRealTimeMeta"
	fileTypeMagic    = "ftyp"
	coordinatesMagic = "\xa9xyz"
)

var sweepNeedles = []string{jpegMagic, pngMagic, exifMagic, littleTIFFMagic, bigTIFFMagic, xmpMagic, sonyClipMagic,
	fileTypeMagic, coordinatesMagic, littleLatitudeEntry, bigLatitudeEntry}

// sweep cleans bytes of unknown or damaged structure, such as a trailer, a maker note or a vendor's
// box. It knows embedded pictures, videos and metadata by how they begin.
func sweep(r region) { sweepEnds(r, sweepBytes) }

// sweepEnds sweeps so many bytes at each end. What begins there is followed to its own end.
func sweepEnds(r region, most int64) {
	for _, end := range r.ends(most) {
		sweepPart(r, end)
	}
}

func sweepPart(r, part region) {
	r.scan.nested(func() {
		part.search(sweepNeedles, false, func(needle string, at int64) int64 {
			return at + cleanEmbedded(r, needle, part.start-r.start+at)
		})
	})
}

// cleanEmbedded cleans what a sweep has met, and returns how much of it needs no more sweeping.
func cleanEmbedded(r region, needle string, at int64) (done int64) {
	found := r.from(at)
	switch needle {
	case jpegMagic:
		return cleanJPEGHeader(found)
	case pngMagic:
		return cleanPNG(found)
	case exifMagic:
		cleanEXIF(found.from(int64(len(exifMagic))))
	case littleTIFFMagic, bigTIFFMagic:
		cleanEXIF(found)
	case xmpMagic, sonyClipMagic:
		return cleanXMLElement(found, needle[1:])
	case fileTypeMagic:
		if size := r.big(at-4, 4); size >= 12 && size <= 256 && size%4 == 0 {
			video := r.from(at - 4)
			video.once("file", func() { cleanBoxFile(video) })
		}
	case coordinatesMagic:
		cleanCoordinates(found.sub(4, 64))
	default:
		if isLatitudeEntry(found) && !r.scan.visited[latitudeVisit(found)] {
			r.scan.withhold(damaged)
		}
	}
	return 0
}

// cleanXMLElement cleans the element that r begins with, and returns its length if it is whole.
func cleanXMLElement(r region, name string) int64 {
	// XML has no zeros, so one shows that other data has cut it off.
	const end = "\x00"
	length := r.sub(0, 4*sweepBytes).index("</"+name, end)
	if length < 0 {
		length = min(r.size, 4*sweepBytes)
	}
	element := r.sub(0, length)
	element.once("xml", func() { cleanXML(element) })
	if strings.HasPrefix(r.text(length, 1), end) {
		return 0
	}
	return length
}

// vendorBytes is how much of each end of a vendor's data is searched.
const vendorBytes = 4 << 20

// cleanVendorData cleans data that a camera has written for its maker's programs.
func cleanVendorData(r region) {
	sweepEnds(r, vendorBytes)
	found := r.scan.found
	cleanText(r.sub(0, vendorBytes))
	if r.scan.found > found {
		// A log of positions goes on to its end.
		cleanText(r.from(vendorBytes - overlapBytes))
	}
}

// holdsPosition reports whether clean would change the region, and changes nothing.
func holdsPosition(r region, clean func(region)) bool {
	found := r.scan.found
	cleaned := r.scan.cleanCopy(r.load(), clean)
	r.scan.found = found
	return cleaned != nil
}

// cleanGIF looks only for XMP, which is the one thing that a GIF holds in one piece.
func cleanGIF(r region) {
	for _, part := range r.ends(sweepBytes) {
		part.search([]string{xmpMagic}, false, func(_ string, at int64) int64 {
			return at + cleanXMLElement(r.onward(part).from(at), xmpMagic[1:])
		})
	}
}
