package position

import (
	"bytes"
	"cmp"
	"slices"
)

// These are markers of JPEG.
const (
	markerFirstFrame   = 0xc0
	markerFirstRestart = 0xd0
	markerStartOfImage = 0xd8
	markerEndOfImage   = 0xd9
	markerStartOfScan  = 0xda
	markerFirstApp     = 0xe0
	markerComment      = 0xfe
)

// These begin application segments.
const (
	xmpSegment         = "http://ns.adobe.com/xap/1.0/\x00"
	extendedXMPSegment = "http://ns.adobe.com/xmp/extension/\x00"
	photoshopSegment   = "Photoshop 3.0\x00"
	flirSegment        = "FLIR\x00"
	picturesSegment    = "MPF\x00"
	profileSegment     = "ICC_PROFILE\x00"
)

// maxCodedBytes is how far the end of a picture is looked for. Behind that, a sweep takes over.
const maxCodedBytes = 64 << 20

// maxParts bounds the parts of metadata that is held in several.
const maxParts = 4096

// jpegFile gathers the metadata that can span several segments.
type jpegFile struct {
	region
	exif, photoshop, flir []region
	// extendedXMP has each part with its header: a digest, the whole length, and the part's offset.
	extendedXMP []region
}

// cleanJPEG cleans a picture and whatever follows it: further pictures, a video or a vendor's trailer.
func cleanJPEG(r region) {
	end, intact := walkJPEG(r, true)
	if !intact {
		// A wrong length may have hidden metadata within a segment that is already past.
		sweepPart(r, r.sub(2, min(end, sweepBytes)))
	}
	trailer := r.from(end)
	found := r.scan.found
	sweep(trailer)
	if r.scan.found > found && trailer.size > 2*sweepBytes {
		// This may be Motion JPEG, with a position in every frame.
		sweepPart(trailer, trailer.sub(sweepBytes, trailer.size-2*sweepBytes))
	}
	cleanText(trailer.last(windowBytes))
	cleanInsta360(trailer)
}

// cleanJPEGHeader cleans the segments before the coded picture, and returns their length if they are intact.
func cleanJPEGHeader(r region) (length int64) {
	if !r.startsWith(jpegMagic) {
		return 0
	}
	r.scan.nested(func() {
		if end, intact := walkJPEG(r, false); intact {
			length = end
		}
	})
	return length
}

// walkJPEG cleans the segments up to the first scan, or those of the whole picture.
func walkJPEG(r region, whole bool) (at int64, intact bool) {
	file := jpegFile{region: r}
	defer file.cleanGathered()
	for at = 2; r.has(at, 2); {
		marker := r.big(at+1, 1)
		length := r.big(at+2, 2)
		switch {
		case r.big(at, 1) != 0xff || marker < markerFirstFrame || marker == markerStartOfImage:
			return at, false
		case marker == 0xff:
			at++
		case marker == markerEndOfImage, marker == markerStartOfScan && !whole:
			return at + 2, true
		case length < 2:
			return at, false
		case marker == markerStartOfScan:
			at = nextMarker(r.sub(0, maxCodedBytes), at+2+length)
		default:
			if marker >= markerFirstApp {
				file.cleanSegment(marker, r.sub(at+4, length-2))
			}
			at += 2 + length
		}
	}
	return min(at, r.size), false
}

// nextMarker skips coded data.
func nextMarker(r region, at int64) int64 {
	for r.has(at, 2) {
		window := r.read(at, windowBytes)
		for i := 0; i < len(window)-1; i++ {
			distance := bytes.IndexByte(window[i:len(window)-1], 0xff)
			if distance < 0 {
				break
			}
			i += distance
			next := window[i+1]
			if next >= markerFirstFrame && next != 0xff && (next < markerFirstRestart || next >= markerStartOfImage) {
				return at + int64(i)
			}
		}
		at += int64(len(window)) - 1
	}
	return at
}

func (j *jpegFile) cleanSegment(marker int64, body region) {
	if len(j.exif)+len(j.photoshop)+len(j.flir)+len(j.extendedXMP) > maxParts {
		j.scan.withhold(tooIntricate)
	}
	switch {
	case body.startsWith(exifMagic[:5]):
		content := body.from(int64(len(exifMagic)))
		if _, begins := openTIFF(content); begins {
			cleanEXIF(j.scan.join(j.exif))
			j.exif = nil
		}
		j.exif = append(j.exif, content)
	case body.startsWith(xmpSegment):
		cleanXMP(body.from(int64(len(xmpSegment))))
	case body.startsWith(extendedXMPSegment):
		j.extendedXMP = append(j.extendedXMP, body.from(int64(len(extendedXMPSegment))))
	case body.startsWith(photoshopSegment):
		j.photoshop = append(j.photoshop, body.from(int64(len(photoshopSegment))))
	case body.startsWith(flirSegment):
		j.flir = append(j.flir, body.from(8))
	case body.startsWith(picturesSegment):
		j.cleanFurtherPictures(body.from(int64(len(picturesSegment))))
	case body.startsWith("GoPro\x00"):
		cleanGPMF(body.from(6))
	case body.startsWith(profileSegment):
		// A colour profile holds no position.
	case marker == markerComment:
		// A comment is a caption, and what a person writes there is meant to be read.
		sweep(body)
	default:
		cleanVendorData(body)
	}
}

// cleanFurtherPictures follows the index of the Multi-Picture Format, whose offsets count from its own start.
func (j *jpegFile) cleanFurtherPictures(index region) {
	const tagPictures, pictureBytes = 0xb002, 16
	t, ok := openTIFF(index)
	if !ok {
		return
	}
	for _, field := range t.fields(t.firstDirectory()) {
		for at := int64(0); field.tag == tagPictures && field.value.has(at, pictureBytes); at += pictureBytes {
			if offset := t.number(field.value, at+8, 4); offset > 0 {
				cleanJPEGHeader(j.onward(index).from(offset))
			}
		}
	}
}

func (j *jpegFile) cleanGathered() {
	const digestBytes, headerBytes = 32, 40
	cleanEXIF(j.scan.join(j.exif))
	sweep(j.scan.join(j.photoshop))
	cleanFLIR(j.scan.join(j.flir))
	slices.SortStableFunc(j.extendedXMP, func(a, b region) int {
		return cmp.Or(cmp.Compare(a.text(0, digestBytes), b.text(0, digestBytes)), cmp.Compare(a.big(headerBytes-4, 4), b.big(headerBytes-4, 4)))
	})
	for i, part := range j.extendedXMP {
		j.extendedXMP[i] = part.from(headerBytes)
	}
	cleanXML(j.scan.join(j.extendedXMP))
}
