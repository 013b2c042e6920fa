package position

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"
)

var locationBox = boxOf("loci", be32(0), be16(0), "Camp\x00\x00", "LONGLATI", be32(0), "earth\x00\x00")

func doubles(numbers ...float64) string {
	var out []byte
	for _, n := range numbers {
		out = binary.LittleEndian.AppendUint64(out, math.Float64bits(n))
	}
	return string(out)
}

// movieOf returns an MP4 with one track, whose samples lie apart. Format may go on with the rest of its description.
func movieOf(handler, format string, samples ...string) string {
	var media, sizes, offsets strings.Builder
	for _, s := range samples {
		offsets.WriteString(be32(len(fileType) + 8 + media.Len()))
		sizes.WriteString(be32(len(s)))
		media.WriteString(s + kept)
	}
	table := boxOf("stbl",
		boxOf("stsd", be32(0, 1), boxOf(format[:4], be32(0, 1), format[4:])),
		boxOf("stts", be32(0, 1, len(samples), 1000)),
		boxOf("stsc", be32(0, 1, 1, 1, 1)),
		boxOf("stsz", be32(0, 0, len(samples)), sizes.String()),
		boxOf("stco", be32(0, len(samples)), offsets.String()))
	description := boxOf("mdia", boxOf("mdhd", be32(0, 0, 0, 1000, 1000, 0)), boxOf("hdlr", be32(0, 0), handler, nothing(13)), boxOf("minf", table))
	track := boxOf("trak", boxOf("tkhd", be32(0, 0, 0, 1), nothing(68)), description)
	return fileType + boxOf("mdat", media.String()) + boxOf("moov", boxOf("mvhd", be32(0, 0, 0, 1000, 1000), nothing(80)), track)
}

func taggedWith(key, value string) string {
	return boxOf("meta", boxOf("hdlr", be32(0, 0), "mdta", nothing(13)), boxOf("keys", be32(0, 1), boxOf("mdta", key)),
		boxOf("ilst", boxOf(be32(1), boxOf("data", be32(1, 0), value))))
}

func gpmfOf(row string) string {
	nest := func(key, inner string) string { return key + "\x00\x01" + be16(len(inner)) + inner }
	return nest("DEVC", "DVNMc\x04\x00\x01"+kept+nest("STRM", "GPS5l\x14\x00\x01"+row))
}

var goProRow = be32(123456000, 456789000, 1, 2, 3)

// telemetrySamples are those that exiftool reads too.
func telemetrySamples() map[string]sample {
	const nmea = "$GPRMC,123519.00,A,4807.038,N,01131.000,E,022.4,084.4,230394,003.1,W*6A"
	const iso = "+12.3456+045.6789/"
	keys := boxOf("keys", boxOf(be32(1), boxOf("keyd", "mdtacom.apple.quicktime.location.ISO6709"), boxOf("dtyp", be32(0, 1))))
	return map[string]sample{
		"GoPro":         {movieOf("meta", "gpmd", gpmfOf(nothing(20)), gpmfOf(goProRow)), goProRow[:8]},
		"camera motion": {movieOf("camm", "camm", "\x00\x00\x02\x00"+kept+nothing(8), "\x00\x00\x05\x00"+doubles(12.3456, 45.6789, 3)), doubles(12.3456)},
		"Sony":          {movieOf("meta", "rtmd", be16(28)+nothing(26)+"\x85\x01\x00\x01N"+sonyLatitude+latitude+sonyLongitude+latitude+nothing(4)), latitude},
		"Apple's track": {movieOf("meta", "mebx"+keys, boxOf(be32(1), iso)), "12.3456"},
		"NMEA track":    {movieOf("text", "text", be16(len(nmea))+nmea), "4807.038"},
		"Apple's keys":  {fileType + boxOf("moov", taggedWith("com.apple.quicktime.location.ISO6709", iso)), "12.3456"},
	}
}

func videoSamples() map[string]sample {
	block := be32(32) + dashcamBlock + "ENCIPHERED POSITION "
	const footer = "8db42d694ccc418790edff439fe026bf"
	samples := telemetrySamples()
	for name, s := range map[string]sample{
		"DJI":            {movieOf("meta", "djmd", "\x0a\x12\x11"+doubles(0.2154)+"\x19"+doubles(0.7972)+kept), doubles(0.2154)},
		"enciphered":     {movieOf("text", "text", "\x00\x00\xf2\xe1\xf0\xeeTT"+strings.Repeat("\x9a\x98", 30)), "\x9a\x98"},
		"dashcam text":   {movieOf("sbtl", "tx3g", be16(26)+"50km/h N12.3456 E045.6789 "), "12.3456"},
		"dashcam index":  {fileType + boxOf("mdat", block) + boxOf("moov", boxOf("gps ", be32(0x101, 1, len(fileType)+8, 32))), "POSITION"},
		"dashcam log":    {fileType + boxOf("free", boxOf("gps ", "[1]$GNGGA,123519,4807.038,N,01131.000,E,1")) + boxOf("moov"), "4807.038"},
		"Nikon":          {fileType + boxOf("moov", boxOf("udta", boxOf("NCDT", boxOf("NCTG", be32(0x1200002), be16(5), be16(3), latitude)))), latitude},
		"thumbnail box":  {fileType + boxOf("moov", boxOf("udta", boxOf("CNTH", boxOf("CNDA", locatedJPEG)))), latitude},
		"clip's XML":     {fileType + boxOf("moov") + boxOf("meta", be32(0), boxOf("xml ", be32(0), sonyClip)), "12;34"},
		"stale copy":     {fileType + boxOf("free", boxOf("udta", locationBox)) + boxOf("moov"), "LONGLATI"},
		"no file type":   {boxOf("mdat", kept) + boxOf("moov", boxOf("udta", locationBox)), "LONGLATI"},
		"XMP at the end": {fileType + boxOf("moov") + boxOf("moof") + boxOf("mdat") + boxOf("uuid", xmpUUID, locatedXMP), "34.5678"},
		"Insta360":       {fileType + boxOf("moov") + "POSITION" + "\x00\x07" + le32(8) + nothing(32) + le32(86) + le32(3) + footer, "POSITION"},
		"AVI with XMP":   {"RIFF" + le32(0) + "AVI _PMX" + le32(len(locatedXMP)) + locatedXMP, "34.5678"},
	} {
		samples[name] = s
	}
	return samples
}

func TestExifToolFindsNoPositionInCleanedTelemetry(t *testing.T) {
	for name, s := range telemetrySamples() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.write("a.mp4", []byte(s.file))
			w.wantGone("a.mp4")
		})
	}
}

func TestALongTrackIsCleanedThroughout(t *testing.T) {
	samples := make([]string, 2*fewSamples)
	for i := range samples {
		samples[i] = "\x00\x00\x02\x00" + doubles(1) + "abcd"
	}
	wantUntouched(t, "a.mp4", []byte(movieOf("camm", "camm", samples...)))
	// A few positions come among many readings of a gyroscope, at a rate that even steps would miss.
	for i := 1; i < len(samples); i += 40 {
		samples[i] = "\x00\x00\x05\x00" + doubles(12.3456, 45.6789, 3)
	}
	wantErased(t, "a.mp4", movieOf("camm", "camm", samples...), doubles(12.3456))
}

func TestWhatCannotBeCleanedIsWithheld(t *testing.T) {
	packet := func(payload string) string {
		return "G\x40\x20\x10" + payload + strings.Repeat("\xff", 184-len(payload))
	}
	stream := func(payload string) string { return strings.Repeat(packet(""), 3) + packet(payload) }
	unfinishedWith := func(media string) string { return fileType + be32(0) + "mdat" + media }
	exif := exifOf(tagGPSDirectory, latitude)
	for name, c := range map[string]struct{ file, reason string }{
		"GoPro, cut off":      {unfinishedWith(gpmfOf(goProRow)), unfinished},
		"dashcam, cut off":    {unfinishedWith(be32(32) + dashcamBlock), unfinished},
		"camcorder":           {stream(avchdMagic + "\x02\xb1N\x00\x00\x03\x00\xb2\x00\x0c\x00\x01"), amongFrames},
		"drone":               {stream(droneMagic), amongFrames},
		"dashcam":             {stream(le32(12) + le32(30) + le32(0) + le32(24) + le32(7) + le32(9) + "ANE\x00"), amongFrames},
		"EXIF without header": {jpegWith(segment(0xe1, exifMagic+"??"+exif[2:])), damaged},
		"NUT":                 {"nut/multimedia container\x00\x08location\x02\x0e+12.34+045.67/", notRewritable},
		"compressed movie":    {fileType + boxOf("moov", boxOf("cmov", boxOf("cmvd", be32(0), string(deflate([]byte(boxOf("moov", boxOf("udta", locationBox)))))))), notRewritable},
		"bomb":                {pngWith("zTXt", "Raw profile type exif\x00\x00"+string(deflate(make([]byte, 2*maxLoaded)))), tooIntricate},
		"endless.srt":         {strings.Repeat("lat 1.234,", MaxPatches+1), tooMany},
	} {
		if report := find(t, name, []byte(c.file)); report.Withheld != c.reason || report.Patches != nil {
			t.Errorf("%s has %d patches, and is withheld for %q", name, len(report.Patches), report.Withheld)
		}
	}
}
