package position

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// trackOf returns nil for a track whose samples hold no position, going by its handler and its sample description.
func trackOf(handler string, description region) *track {
	format := description.text(4, 4)
	details := lowerASCII(description.read(0, windowBytes))
	switch {
	case slices.Contains([]string{"jpeg", "mjpa", "CRAW"}, format), format == "mp4v" && isMotionJPEG(description):
		return &track{clean: func(frame region) { cleanJPEGHeader(frame) }, pictures: true}
	case slices.Contains([]string{"vide", "soun", "pict", "auxv", "hint", "tmcd", "subp", "clcp"}, handler), format == "tmcd", format == "fdsc":
		return nil
	}
	switch format {
	case "gpmd":
		return &track{clean: cleanGPMFSample}
	case "camm":
		return &track{clean: cleanCameraMotion}
	case "rtmd":
		return &track{clean: cleanSonySample}
	case "djmd", "dbgi":
		return &track{clean: cleanDJISample}
	case "tx3g", "text":
		return &track{clean: cleanTextSample}
	case "mebx":
		// An iPhone writes several such tracks, and lists the keys of each.
		if !containsAny(details, "location", "iso6709") {
			return nil
		}
		return &track{clean: cleanCoordinates}
	case "RVMI", "marl":
		return &track{clean: region.erase}
	}
	if containsAny(details, "parrot", "gps") {
		return &track{clean: region.erase}
	}
	return &track{clean: func(sample region) {
		sweepEnds(sample, windowBytes)
		cleanSubtitle(sample.sub(0, windowBytes))
	}}
}

// isMotionJPEG reads the object type in the decoder's configuration, as ffmpeg writes that.
func isMotionJPEG(description region) bool {
	const visualHeaderBytes, objectTypeAt, objectJPEG = 86, 17, 0x6c
	return child(description.from(visualHeaderBytes), "esds").big(objectTypeAt, 1) == objectJPEG
}

// cleanTextSample cleans a subtitle. Some dashcams write enciphered positions in its place, which are erased.
func cleanTextSample(sample region) {
	length := sample.big(0, 2)
	text := sample.read(2, min(length, windowBytes))
	wide := bytes.HasPrefix(text, []byte("\xfe\xff")) || bytes.HasPrefix(text, []byte("\xff\xfe"))
	isControl := func(b byte) bool { return b > 0 && b < '\t' }
	switch {
	case wide:
		cleanSubtitle(asASCII(sample.from(2)))
	case slices.ContainsFunc(text, isControl), length == 0 && sample.size > 32 && !isPrintable(sample.text(6, 4)):
		sample.erase()
	default:
		cleanSubtitle(sample.sub(0, windowBytes))
	}
}

// cleanGPMFSample also meets dashcams that use GoPro's name for a format of their own, which is all about position.
func cleanGPMFSample(sample region) {
	if sample.startsWith("DEVC") {
		cleanGPMF(sample)
	} else {
		sample.erase()
	}
}

// cleanGPMF cleans GoPro's telemetry. Each value has a key, a type, a size and a count, and type 0 holds further values.
func cleanGPMF(r region) {
	for at := int64(0); r.has(at, 8) && r.big(at, 4) != 0; {
		key := r.text(at, 4)
		size := r.big(at+5, 1)
		value := r.sub(at+8, size*r.big(at+6, 2))
		switch {
		case r.big(at+4, 1) == 0:
			r.scan.nested(func() { cleanGPMF(value) })
		case key == "GPS5" || key == "GPS9":
			// Each row begins with its latitude and longitude.
			for row := int64(0); value.has(row, 8); row += size {
				if value.big(row, 8) != 0 {
					value.fill(zeros)
					break
				}
			}
		case key == "GPRI" || key == "GLPI":
			value.erase()
		}
		at += 8 + (value.size+3)&^3
	}
}

// cameraMotionBytes has the size of each type of record in Google's Camera Motion Metadata.
var cameraMotionBytes = [...]int64{12, 8, 12, 12, 12, 24, 56, 12}

func cleanCameraMotion(sample region) {
	const typePosition, typeGPS = 5, 6
	for at := int64(0); sample.has(at, 4); {
		kind := sample.little(at+2, 2)
		if kind >= int64(len(cameraMotionBytes)) {
			return
		}
		record := sample.sub(at+4, cameraMotionBytes[kind])
		// A time and the type of the fix come before the coordinates of a full record.
		if kind == typePosition && !record.sub(0, 16).blank() || kind == typeGPS && !record.sub(12, 16).blank() {
			record.fill(zeros)
		}
		at += 4 + record.size
	}
}

// These are a tag and a length, which come before three rationals in Sony's telemetry.
const sonyLatitude, sonyLongitude = "\x85\x02\x00\x18", "\x85\x04\x00\x18"

func cleanSonySample(sample region) {
	sample.sub(0, 4096).search([]string{sonyLatitude, sonyLongitude}, false, func(_ string, at int64) int64 {
		eraseRationals(sample.sub(at+4, 24))
		return 0
	})
}

// eraseRationals erases degrees, minutes and seconds, unless all are zero.
func eraseRationals(r region) {
	if r.big(0, 4)|r.big(8, 4)|r.big(16, 4) != 0 {
		r.fill(zeros)
	}
}

// cleanDJISample cleans protocol buffers whose schema differs by model. In all of them a position is
// two fields of doubles that follow each other, in degrees or radians.
func cleanDJISample(sample region) {
	const wireDouble, fieldBytes = 1, 9
	data := sample.read(0, windowBytes)
	isAngle := func(field []byte) bool {
		angle := math.Abs(math.Float64frombits(binary.LittleEndian.Uint64(field[1:])))
		return angle > 1e-6 && angle <= 180
	}
	for at := 0; at+2*fieldBytes <= len(data); at++ {
		first, second := data[at:], data[at+fieldBytes:]
		if first[0]&7 == wireDouble && second[0] == first[0]+8 && isAngle(first) && isAngle(second) {
			sample.sub(int64(at), 2*fieldBytes).replace(slices.Concat(first[:1], make([]byte, 8), second[:1], make([]byte, 8)))
			at += 2*fieldBytes - 1
		}
	}
	cleanText(sample.sub(0, windowBytes))
}
