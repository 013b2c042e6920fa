package position

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// workshop is a directory in which a test runs other programs.
type workshop struct {
	*testing.T
	dir string
}

func newWorkshop(t *testing.T) workshop { return workshop{t, t.TempDir()} }

// run runs a command whose arguments have no spaces.
func (w workshop) run(command string, more ...string) string {
	w.Helper()
	words := slices.Concat(strings.Fields(command), more)
	process := exec.Command(rig.Need(w.T, words[0]), words[1:]...)
	process.Dir = w.dir
	var complaints bytes.Buffer
	process.Stderr = &complaints
	output, err := process.Output()
	if err != nil {
		w.Fatalf("%s: %v\n%s", words, err, &complaints)
	}
	return string(output) + complaints.String()
}

func (w workshop) write(name string, data []byte) {
	w.Helper()
	if err := os.WriteFile(filepath.Join(w.dir, name), data, 0o600); err != nil {
		w.Fatal(err)
	}
}

func (w workshop) read(name string) []byte {
	w.Helper()
	data, err := os.ReadFile(filepath.Join(w.dir, name))
	if err != nil {
		w.Fatal(err)
	}
	return data
}

// reportedPosition matches a line in which exiftool gives a coordinate other than zero.
var reportedPosition = regexp.MustCompile(`(?im)^\S*(latitude|longt?itude|coordinates|position|location(information)?)(-\w+)?\s*:.*[1-9].*$`)

// tags returns all that exiftool finds in a file, but for what it says of the file as such.
func (w workshop) tags(name string) string {
	w.Helper()
	return w.run("exiftool -ee3 -a -u -n -S -m --System:all", name)
}

// wantGone has exiftool confirm that a file has a position and that its cleaned copy has none.
// It returns the name of that copy, and what exiftool still finds in it.
func (w workshop) wantGone(name string) (clean, tags string) {
	w.Helper()
	if before := w.tags(name); !reportedPosition.MatchString(before) {
		w.Fatalf("exiftool finds no position in the input:\n%s", before)
	}
	clean = "clean-" + name
	w.write(clean, cleaned(w.T, name, w.read(name)))
	tags = w.tags(clean)
	if left := reportedPosition.FindAllString(tags, 3); left != nil {
		w.Errorf("exiftool still finds %q", left)
	}
	return clean, tags
}

// wantSameFrames compares what ffmpeg decodes, and what it complains of.
func (w workshop) wantSameFrames(name, clean string) {
	w.Helper()
	const decode = "ffmpeg -v error -err_detect crccheck -i NAME -map 0:v? -map 0:a? -f framemd5 -"
	before := w.run(strings.Replace(decode, "NAME", name, 1))
	if after := w.run(strings.Replace(decode, "NAME", clean, 1)); after != before {
		w.Errorf("the frames were\n%s\nand are\n%s", before, after)
	}
}

// find also checks what every report promises.
func find(t testing.TB, name string, data []byte) Report {
	t.Helper()
	report, err := Find(name, bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	if report.Located() && !CanHold(name, data[:min(len(data), HeadBytes)]) {
		t.Error("CanHold denies a file that Find reports on")
	}
	var covered int64
	for _, patch := range report.Patches {
		if patch.Offset < covered || patch.Length <= 0 || patch.end() > int64(len(data)) || len(patch.Data) == 0 {
			t.Fatalf("a file of %d bytes has the patch %+v after offset %d", len(data), patch, covered)
		}
		covered = patch.end()
	}
	return report
}

// cleaned returns a file as readers get it. It fails unless that differs, and needs no more cleaning.
func cleaned(t testing.TB, name string, data []byte) []byte {
	t.Helper()
	report := find(t, name, data)
	if len(report.Patches) == 0 {
		t.Fatalf("%s is not cleaned: %+v", name, report)
	}
	clean := slices.Clone(data)
	// Pieces of an odd size cut through patches, as ranges of a response do.
	for at := 0; at < len(clean); at += 37 {
		report.Apply(clean[at:min(at+37, len(clean))], int64(at))
	}
	wantUntouched(t, name, clean)
	return clean
}

func wantUntouched(t testing.TB, name string, data []byte) {
	t.Helper()
	if report := find(t, name, data); report.Located() {
		t.Errorf("%s has %d patches, and is withheld for %q", name, len(report.Patches), report.Withheld)
	}
}

// wantErased checks that a file's secret is gone, and that what it should keep is not.
func wantErased(t testing.TB, name, file, secret string) {
	t.Helper()
	if !strings.Contains(file, secret) {
		t.Fatal("the input lacks its secret")
	}
	clean := string(cleaned(t, name, []byte(file)))
	if strings.Contains(clean, secret) || strings.Count(clean, kept) != strings.Count(file, kept) {
		t.Errorf("it has become %.2000q", clean)
	}
}

// kept stands for metadata that has to stay.
const kept = "KEPT"

func plainJPEG() string {
	picture := image.NewGray(image.Rect(0, 0, 64, 48))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	var out strings.Builder
	_ = jpeg.Encode(&out, picture, nil)
	return out.String()
}

func be16(n int) string { return string(binary.BigEndian.AppendUint16(nil, uint16(n))) }

func be32(numbers ...int) string {
	var out []byte
	for _, n := range numbers {
		out = binary.BigEndian.AppendUint32(out, uint32(n))
	}
	return string(out)
}

func le32(n int) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }

func nothing(n int) string { return strings.Repeat("\x00", n) }

func segment(marker byte, body string) string {
	return string([]byte{0xff, marker}) + be16(len(body)+2) + body
}

func jpegWith(segments ...string) string {
	return "\xff\xd8" + strings.Join(segments, "") + plainJPEG()[2:]
}

func boxOf(kind string, parts ...string) string {
	body := strings.Join(parts, "")
	return be32(8+len(body)) + kind + body
}

func entryOf(tag, kind, count, value int) string { return be16(tag) + be16(kind) + be32(count, value) }

var (
	// latitude is 12° 34' 56.78" as EXIF has it.
	latitude = be32(12, 1, 34, 1, 5678, 100)
	fileType = boxOf("ftyp", "isom", be32(0), "isom")
	// locatedJPEG has a position in EXIF.
	locatedJPEG = jpegWith(segment(0xe1, exifMagic+exifOf(tagGPSDirectory, latitude)))
)

// exifOf returns EXIF with one tag, which points to a GPS directory with these rationals for both coordinates.
func exifOf(pointer int, rationals string) string {
	return bigTIFFMagic + be16(1) + entryOf(pointer, 4, 1, 26) + be32(0) +
		be16(4) + entryOf(1, typeASCII, 2, 'N'<<24) + entryOf(tagLatitude, typeRational, 3, 80) +
		entryOf(3, typeASCII, 2, 'E'<<24) + entryOf(tagLongitude, typeRational, 3, 104) + be32(0) + rationals + rationals + kept
}

func xmpOf(attributes, elements string) string {
	return `<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">` +
		`<rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/" dc:source="` + kept + `" ` +
		attributes + `>` + elements + `</rdf:Description></rdf:RDF></x:xmpmeta>`
}

var locatedXMP = xmpOf(`exif:GPSLatitude="12,34.5678N"`, "")
