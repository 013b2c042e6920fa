package position

import (
	"bytes"
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/internal/packed"
)

// kind is a format that begins with fixed bytes.
type kind struct {
	// magic matches any byte where it has a question mark.
	magic string
	clean func(region)
}

var kinds = []kind{
	{"\xff\xd8\xff", cleanJPEG},
	{pngMagic, func(r region) { sweep(r.from(cleanPNG(r))) }},
	{"GIF87a", cleanGIF},
	{"GIF89a", cleanGIF},
	{"II*\x00", cleanTIFF},
	{"MM\x00*", cleanTIFF},
	{"II+\x00\x08\x00", cleanTIFF},    // BigTIFF
	{"MM\x00+\x00\x08", cleanTIFF},    // BigTIFF
	{"IIRO???\x00", cleanTIFF},        // Olympus ORF
	{"IIRS???\x00", cleanTIFF},        // Olympus ORF
	{"MMOR\x00", cleanTIFF},           // Olympus ORF
	{"IIU\x00", cleanTIFF},            // Panasonic RW2
	{"II\xbc\x01", cleanTIFF},         // JPEG XR
	{"FUJIFILMCCD-RAW", cleanRAF},     // Fujifilm RAF
	{"II????HEAPCCDR", sweep},         // Canon CRW
	{"\x00MRM", sweep},                // Minolta MRW
	{"FOVb???\x00", sweep},            // Sigma X3F
	{"8BPS\x00", sweep},               // Photoshop
	{"Exif\x00\x00", sweep},           // EXIF in a file of its own
	{"\xff\x01Exiv2", sweep},          // The same, from exiv2
	{"~?\x04?0MIE", cleanMIE},         // The same, from exiftool
	{"\x00???ftyp", cleanBoxFile},     // MP4, QuickTime, HEIF, AVIF and Canon CR3
	{"\x00???moov", cleanBoxFile},     // QuickTime
	{"????mdat", cleanBoxFile},        // QuickTime
	{"\x00???wide", cleanBoxFile},     // QuickTime
	{"\x00???free", cleanBoxFile},     // QuickTime
	{"\x00???skip", cleanBoxFile},     // QuickTime
	{"\x00???pnot", cleanBoxFile},     // QuickTime
	{"\x00???JXL \r\n", cleanBoxFile}, // JPEG XL
	{"\x00???jP  \r\n", cleanBoxFile}, // JPEG 2000
	{"RIFF????WEBP", cleanRIFF},
	{"RIFF????AVI ", cleanRIFF},
	{"RIFF????WAVE", cleanRIFF},
	{"\x1a\x45\xdf\xa3", cleanMatroska},
	{"OggS\x00", cleanOgg},
	{"fLaC", cleanFLAC},
	{"ID3?\x00", cleanID3},
	{"FLV\x01", cleanFLV},
	{"caff\x00\x01", cleanCAF},
	{"\x30\x26\xb2\x75\x8e\x66\xcf\x11", cleanASF},
	{"nut/multimedia container\x00", checkNUT},
}

func (k kind) matches(head []byte) bool {
	if len(head) < len(k.magic) {
		return false
	}
	for i := range len(k.magic) {
		if k.magic[i] != '?' && k.magic[i] != head[i] {
			return false
		}
	}
	return true
}

// cleanerFor returns what cleans a file, or nil if it is of no kind that holds a position unasked.
func cleanerFor(name string, head []byte) func(region) {
	head = head[:min(len(head), HeadBytes)]
	if i := slices.IndexFunc(kinds, func(k kind) bool { return k.matches(head) }); i >= 0 && !isText(head) {
		return kinds[i].clean
	}
	if isTransportStream(head) {
		return checkTransportStream
	}
	if packed.Is(head) {
		return checkArchive
	}
	return sidecarCleaner(strings.ToLower(name), head)
}

// isText keeps a table or a log from passing for media by a few of its letters.
func isText(head []byte) bool {
	return !slices.ContainsFunc(head, func(b byte) bool { return b < '\t' || b > '\r' && b < ' ' || b == 0xff })
}

func containsAny(data []byte, needles ...string) bool {
	return slices.ContainsFunc(needles, func(needle string) bool { return bytes.Contains(data, []byte(needle)) })
}
