package position

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"image/jpeg"
	"image/png"
	"maps"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/andybalholm/brotli"
)

// sample is a file that a test builds, and the bytes in it that give away where it was made.
type sample struct{ file, secret string }

func wide(text string, littleEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if littleEndian {
			unit = unit<<8 | unit>>8
		}
		out = append(out, be16(int(unit))...)
	}
	return string(out)
}

func pngWith(kind, data string) string {
	picture, _ := jpeg.Decode(strings.NewReader(plainJPEG()))
	var out strings.Builder
	_ = png.Encode(&out, picture)
	const headerEnd = 33
	return out.String()[:headerEnd] + string(encodeChunk(kind, []byte(data))) + out.String()[headerEnd:]
}

// rawWith returns a raw file whose one tag leads to data at offset 26.
func rawWith(magic, entry, data string) string {
	return magic + be32(8) + be16(1) + entry + be32(0) + data
}

func pictureSamples() map[string]sample {
	exif := exifOf(tagGPSDirectory, latitude)
	extended := func(from, to int) string {
		return segment(0xe1, extendedXMPSegment+strings.Repeat("A", 32)+be32(len(locatedXMP), from)+locatedXMP[from:to])
	}
	middle := strings.Index(locatedXMP, "itude")
	encoded := base64.StdEncoding.EncodeToString([]byte(locatedJPEG))
	xmpJPEG := func(packet string) string { return jpegWith(segment(0xe1, xmpSegment+packet)) }
	thermal := "FFF\x00" + nothing(16) + be32(100, 32, 1) + be16(0x2b) + nothing(10) + be32(64, 32) + nothing(12) + nothing(16) + "LATITUDELONGITUD"
	return map[string]sample{
		"EXIF":                 {locatedJPEG, latitude},
		"EXIF after padding":   {"\xff\xd8\xff\xff" + locatedJPEG[2:], latitude},
		"EXIF in two segments": {jpegWith(segment(0xe1, exifMagic+exif[:104]), segment(0xe1, exifMagic+exif[104:])), latitude},
		"EXIF twice":           {jpegWith(segment(0xe1, exifMagic+exif), segment(0xe1, exifMagic+exif)), latitude},
		"EXIF after the scan":  {strings.TrimSuffix(plainJPEG(), "\xff\xd9") + segment(0xe1, exifMagic+exif) + "\xff\xd9", latitude},
		"unlinked directory":   {jpegWith(segment(0xe1, exifMagic+exifOf(0x1234, latitude))), latitude},
		"thumbnail":            {jpegWith(segment(0xe1, exifMagic+rawWith("MM\x00*", entryOf(tagPreviewOffset, 4, 1, 26), locatedJPEG))), latitude},
		"Photoshop's EXIF":     {jpegWith(segment(0xed, photoshopSegment+"8BIM\x04\x22\x00\x00"+be32(len(exif))+exif)), latitude},
		"MPO":                  {plainJPEG() + locatedJPEG + locatedJPEG, latitude},
		"motion photo":         {plainJPEG() + "MotionPhoto_Data" + fileType + boxOf("moov", boxOf("udta", locationBox)) + "SEFT", "LONGLATI"},
		"FLIR":                 {jpegWith(segment(0xe1, flirSegment+"\x01\x00\x00"+thermal)), "LATITUDE"},
		"maker note":           {rawWith("MM\x00*", entryOf(tagMakerNote, typeUndefined, 28, 26), "[GpsLat:12.345678][sn:"+kept+"]]"), "12.345678"},
		"extended XMP":         {jpegWith(extended(middle, len(locatedXMP)), extended(0, middle)), "34.5678"},
		"XMP of a drone":       {xmpJPEG(xmpOf(`drone-dji:LRFTargetLat='+12.3456'`, "")), "12.3456"},
		"XMP with a structure": {xmpJPEG(xmpOf("", `<x:Latitude rdf:parseType="Resource"><rdf:value>12.3456</rdf:value></x:Latitude>`)), "12.3456"},
		"XMP with a picture":   {xmpJPEG(xmpOf(`GImage:Data="`+encoded+`"`, "")), encoded[100:160]},
		"XMP in UTF-16":        {xmpJPEG(wide(locatedXMP, false)), wide("34.5678", false)},
		"ORF":                  {"MMOR" + exif[4:], latitude},
		"raw with a preview":   {rawWith("MM\x00*", entryOf(0x2e, typeUndefined, len(locatedJPEG), 26), locatedJPEG), latitude},
		"RAF":                  {"FUJIFILMCCD-RAW " + nothing(68) + be32(92, len(locatedJPEG)) + locatedJPEG + kept, latitude},
		"CR3":                  {fileType + boxOf("moov", boxOf("uuid", canonUUID, boxOf("CMT4", "MM\x00*"+be32(26)+exif[8:]))), latitude},
		"JPEG XL":              {boxOf("JXL ", "\r\n\x87\n") + boxOf("Exif", be32(0), exif) + boxOf("jxlc", kept), latitude},
		"PNG with a profile": {pngWith("tEXt", fmt.Sprintf("Raw profile type exif\x00\nexif\n%8d\n%x\n", len(exif)+6, exifMagic+exif)),
			hex.EncodeToString([]byte(latitude))},
		"HEIF item in parts": {fileType + boxOf("meta", be32(0),
			boxOf("iinf", be32(0), be16(1), boxOf("infe", be32(2<<24), be16(7), be16(0), "Exif\x00")),
			boxOf("iloc", be32(1<<24), "\x44\x00", be16(1), be16(7), be16(1), be16(0), be16(2), be32(len(exif)-50, 54, 0, len(exif)-50)),
			boxOf("idat", exif[50:], be32(0), exif[:50])), latitude},
	}
}

func sidecarSamples() map[string]sample {
	return map[string]sample{
		"a.xmp":          {xmpOf("", "<exif:GPSLatitude>12,34.5678N</exif:GPSLatitude>"), "34.5678"},
		"misnamed.txt":   {"\ufeff<?xml version='1.0'?>\n" + locatedXMP, "34.5678"},
		"wide.xmp":       {wide("<?xpacket begin='\ufeff' id='W5M0MpCehiHzreSzNTczkc9d'?>"+locatedXMP+"<?xpacket end='w'?>", true), wide("34.5678", true)},
		"DJI_0001.SRT":   {droneSubtitles, "12.3456"},
		"old.srt":        {"1\nHOME(45.6789,12.3456) 2017.08.05\nGPS(45.6789,12.3456,16) " + kept, "12.3456"},
		"IMG_1.jpg.json": {takeout, "12.3456"},
		"a long na.json": {takeout, "45.6789"},
		"C0001M01.XML":   {sonyClip, "12;34"},
	}
}

const (
	takeout = `{"title": "KEPT", "photoTakenTime": {"timestamp": "1"}, "geoData": {"latitude": 12.3456, "longitude": -45.6789, "altitude": 3.5},
		"geoDataExif": {"latitude": 12.3456, "longitude": -45.6789}}`
	sonyClip = `<?xml version="1.0"?><NonRealTimeMeta><Device modelName="KEPT"/><AcquisitionRecord><Group name="ExifGPS">` +
		`<Item name="LatitudeRef" value="N"/><Item name="Latitude" value="12;34;56.7"/></Group></AcquisitionRecord></NonRealTimeMeta>`
)

func allSamples() map[string]sample {
	all := pictureSamples()
	maps.Copy(all, sidecarSamples())
	maps.Copy(all, videoSamples())
	return all
}

func TestAPositionIsErasedWhereverAFileHoldsIt(t *testing.T) {
	for name, s := range allSamples() {
		t.Run(name, func(t *testing.T) { wantErased(t, name, s.file, s.secret) })
	}
}

func TestSidecarsStayWellFormed(t *testing.T) {
	for name, s := range sidecarSamples() {
		w := newWorkshop(t)
		if strings.HasSuffix(name, ".xmp") || strings.HasSuffix(name, ".json") {
			w.write(name, []byte(s.file))
			if _, tags := w.wantGone(name); !strings.Contains(tags, kept) {
				t.Errorf("%s has the tags\n%s", name, tags)
			}
		}
	}
}

func TestCompressedMetadataOfJPEGXLIsRewritten(t *testing.T) {
	var packed bytes.Buffer
	writer := brotli.NewWriterLevel(&packed, 1)
	_, _ = writer.Write([]byte(locatedXMP))
	_ = writer.Close()
	start := boxOf("JXL ", "\r\n\x87\n")
	clean := cleaned(t, "a.jxl", []byte(start+boxOf("brob", "xml ", packed.String())+boxOf("jxlc", kept)))
	var unpacked bytes.Buffer
	_, _ = unpacked.ReadFrom(brotli.NewReader(bytes.NewReader(clean[len(start)+12:])))
	if text := unpacked.String(); strings.Contains(text, "34.5678") || !strings.Contains(text, kept) || !bytes.HasSuffix(clean, []byte(boxOf("jxlc", kept))) {
		t.Errorf("it holds %q", text)
	}
}

func TestAFileWithoutAPositionStaysAsItIs(t *testing.T) {
	noFix := func(rationals string) string {
		return jpegWith(segment(0xe1, exifMagic+exifOf(tagGPSDirectory, rationals)))
	}
	interoperability := be16(2) + entryOf(1, typeASCII, 4, 0x52393800) + entryOf(2, typeUndefined, 4, 0x30313030) + be32(0)
	sentence := "$GPGGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M*47\n"
	for name, file := range map[string]string{
		"empty.jpg":   "",
		"plain.jpg":   plainJPEG(),
		"zeros.jpg":   noFix(be32(0, 1, 0, 1, 0, 0)),
		"ones.jpg":    noFix(strings.Repeat("\xff", 24)),
		"interop.tif": rawWith("MM\x00*", entryOf(tagGPSDirectory, 4, 1, 26), interoperability),
		"caption.jpg": jpegWith(segment(markerComment, "Meet at lat 12.3456, lon 45.6789")),
		"other.xmp": xmpOf(`exif:GPSVersionID="2.2.0.0" exif:GPSLatitude="0,0.0N" exifEX:ISOSpeedLatitudeyyy="100" x:RtkStdLat="0.02" x:Flat="1"`,
			"<dc:title>At latitude 12.3456</dc:title><x:Template>7</x:Template>"),
		"film.srt":     "1\n00:00:01,000 --> 00:00:02,500\nGo home (now). A flat 12.500 is too long 3.50\n",
		"nofix.srt":    "[latitude: 0.000000] [longitude: 0.000000] GPS(0.0000,0.0000,0)",
		"a.jpg.json":   `{"photoTakenTime": {}, "geoData": {"latitude": 0.0, "longitude": 0.0}}`,
		"track.gpx":    `<?xml version="1.0"?><gpx><trkpt lat="12.3456" lon="45.6789"/></gpx>`,
		"places.xml":   `<rdf:RDF><geo:lat>12.3456</geo:lat></rdf:RDF>`,
		"page.html":    "<html><pre>" + locatedXMP,
		"wells.json":   `{"title": "Wells", "geoData": {"latitude": 12.3456, "longitude": 45.6789}}`,
		"wells.csv":    "uid,mdate,place\n1,2,GPS(12.3456,45.6789)\n",
		"log.nmea":     strings.Repeat(sentence, 20),
		"place.mp4":    fileType + boxOf("moov", taggedWith("location", "Camp 4"), boxOf("udta", boxOf("\xa9xyz", be32(0), "+00.0000+000.0000/"))),
		"chapters.mp4": movieOf("text", "text", be16(9)+"Chapter 1"+boxOf("encd", be32(256)), be16(0)),
		"cut.mp4":      fileType + be32(1<<20) + "mdat" + plainJPEG(),
	} {
		for _, length := range []int{len(file), len(file) * 2 / 3, len(file) / 3, len(file) / 20} {
			wantUntouched(t, name, []byte(file[:length]))
		}
	}
	wantUntouched(t, "nofix.mp4", []byte(movieOf("meta", "gpmd", gpmfOf(nothing(20)))))
}
