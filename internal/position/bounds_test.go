package position

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/mutate"
)

// hugeFile has a head and a tail, and a pattern between them. It counts what is read.
type hugeFile struct {
	head, pattern, tail string
	reads, bytes        int64
}

const hugeBytes = 1 << 40

func (h *hugeFile) ReadAt(p []byte, at int64) (int, error) {
	h.reads++
	h.bytes += int64(len(p))
	head, tail := int64(len(h.head)), hugeBytes-int64(len(h.tail))
	for i := range p {
		switch place := at + int64(i); {
		case place < head:
			p[i] = h.head[place]
		case place >= tail:
			p[i] = h.tail[place-tail]
		default:
			p[i] = h.pattern[(place-head)%int64(len(h.pattern))]
		}
	}
	return len(p), nil
}

func TestLittleIsReadOfAHugeFile(t *testing.T) {
	movie := boxOf("moov", boxOf("udta", locationBox))
	mediaBytes := int64(hugeBytes - len(fileType) - len(movie))
	for name, c := range map[string]struct {
		file    hugeFile
		most    int64
		located bool
	}{
		"a.bin":         {hugeFile{pattern: "x"}, HeadBytes, false},
		"a.mp4":         {hugeFile{head: fileType + be32(1) + "mdat" + be32(int(mediaBytes>>32), int(mediaBytes)), pattern: "x", tail: movie}, 4096, true},
		"fragments.mp4": {hugeFile{head: fileType + movie, pattern: boxOf("moof") + boxOf("mdat")}, 1 << 20, true},
		"a.tif":         {hugeFile{head: exifOf(tagGPSDirectory, latitude), pattern: "x"}, 8 << 20, true},
		"a.webm":        {hugeFile{head: "\x1a\x45\xdf\xa3\x80\x18\x53\x80\x67\xff", pattern: "\x1f\x43\xb6\x75\x81\x00"}, 1 << 20, false},
	} {
		report, err := Find(name, &c.file, hugeBytes)
		if err != nil || report.Withheld != "" || report.Located() != c.located || c.file.bytes > c.most {
			t.Errorf("%s: %d bytes are read for %+v: %v", name, c.file.bytes, report, err)
		}
	}
}

func TestEndlessStructuresComeToAnEnd(t *testing.T) {
	nested := locationBox
	for range 100 {
		nested = boxOf("udta", nested)
	}
	for name, file := range map[string]hugeFile{
		"boxes":    {head: fileType, pattern: boxOf("mdat")},
		"nesting":  {head: fileType + nested, pattern: "x"},
		"segments": {head: "\xff\xd8", pattern: segment(0xe1, exifMagic+"xx")},
		"headers":  {head: bigTIFFMagic, pattern: bigTIFFMagic},
	} {
		report, err := Find(name, &file, hugeBytes)
		if err != nil || report.Withheld != tooIntricate || file.reads > maxReads || file.bytes > maxWork {
			t.Errorf("%s: %d reads of %d bytes for %+v: %v", name, file.reads, file.bytes, report, err)
		}
	}
	loop := bigTIFFMagic + be16(1) + entryOf(tagSubDirectories, 4, 1, 8) + be32(8)
	wantUntouched(t, "loop.tif", []byte(loop))
}

func TestATruncatedFileKeepsNoPosition(t *testing.T) {
	for _, name := range []string{"EXIF", "RAF", "CR3", "motion photo", "XMP of a drone", "GoPro", "Apple's keys", "a.xmp"} {
		s := allSamples()[name]
		for length := strings.Index(s.file, s.secret) + len(s.secret); length < len(s.file); length++ {
			data := []byte(s.file[:length])
			report := find(t, name, data)
			report.Apply(data, 0)
			if report.Withheld == "" && bytes.Contains(data, []byte(s.secret)) {
				t.Fatalf("%s keeps its position when cut to %d of %d bytes", name, length, len(s.file))
			}
		}
	}
}

func TestDamageOnTheWayToAPositionDoesNotHideIt(t *testing.T) {
	movie := fileType + boxOf("mdat", kept) + boxOf("moov", boxOf("mvhd", nothing(100)), boxOf("udta", locationBox))
	for _, c := range []struct {
		sample
		from, to int
	}{
		// These are all bytes between those that say what the file is and the structure that has the position.
		{sample{locatedJPEG, latitude}, 3, strings.Index(locatedJPEG, bigLatitudeEntry)},
		{sample{movie, "LONGLATI"}, 8, strings.Index(movie, locationBox)},
	} {
		for at := c.from; at < c.to; at++ {
			for _, flip := range []byte{0x01, 0x10, 0xff} {
				data := []byte(c.file)
				data[at] ^= flip
				report := find(t, "a", data)
				report.Apply(data, 0)
				if report.Withheld == "" && bytes.Contains(data, []byte(c.secret)) {
					t.Errorf("%.12q keeps its position with %#x flipped at %d", c.file, flip, at)
				}
			}
		}
	}
}

func TestASourceThatFailsOrEndsEarlyIsAnError(t *testing.T) {
	_, err := Find("a.jpg", strings.NewReader(locatedJPEG), int64(len(locatedJPEG))+1)
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
}

func FuzzFind(f *testing.F) {
	all := allSamples()
	samples := []string{
		"OggS\x00\x02" + nothing(20) + "\x01\x1blocation=+12.34+045.67/" + kept,
		"\x1a\x45\xdf\xa3\x80\x18\x53\x80\x67\xff\x12\x54\xc3\x67\x9a\x73\x73\x97\x67\xc8\x94\x45\xa3\x83GPS\x44\x87\x8b+12.3+045.6",
		pngWith("iTXt", "XML:com.adobe.xmp\x00\x01\x00\x00\x00"+string(deflate([]byte(locatedXMP)))),
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		// The coded picture would take most mutations, and is never parsed.
		samples = append(samples, strings.ReplaceAll(all[name].file, plainJPEG()[2:], "\xff\xda\x00\x02x\xff\xd9"))
	}
	mutate.Fuzz(f, func(t *testing.T, data []byte) {
		for _, name := range []string{"a.srt", "a.jpg.json"} {
			find(t, name, data).Apply(slices.Clone(data), 0)
		}
	}, samples...)
}
