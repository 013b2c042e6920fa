package position

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
)

// packers make an archive of names and contents, which alternate.
var packers = map[string]func(files ...string) []byte{
	"deflated.docx": func(files ...string) []byte { return zipOf(zip.Deflate, files...) },
	"stored.zip":    func(files ...string) []byte { return zipOf(zip.Store, files...) },
	"a.tar":         tarOf,
	"a.tgz":         func(files ...string) []byte { return gzipOf(tarOf(files...)) },
}

func zipOf(method uint16, files ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		member, _ := archive.CreateHeader(&zip.FileHeader{Name: files[i], Method: method})
		_, _ = member.Write([]byte(files[i+1]))
	}
	_ = archive.Close()
	return out.Bytes()
}

func tarOf(files ...string) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		_ = archive.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1]))})
		_, _ = archive.Write([]byte(files[i+1]))
	}
	_ = archive.Close()
	return out.Bytes()
}

func gzipOf(data []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return out.Bytes()
}

func TestAnArchiveIsWithheldOnlyIfAFileInItHoldsAPosition(t *testing.T) {
	filler := strings.Repeat("filler", 1<<20)
	video := func(tags string) string { return fileType + boxOf("mdat", filler) + boxOf("moov", boxOf("udta", tags)) }
	picture := func(tags string) string {
		chunks := "WEBPVP8 " + le32(len(filler)) + filler + "XMP " + le32(len(tags)) + tags
		return "RIFF" + le32(len(chunks)) + chunks
	}
	for member, c := range map[string]struct{ located, clean string }{
		"word/media/image1.jpg": {locatedJPEG, plainJPEG()},
		"large.jpg":             {locatedJPEG + filler, plainJPEG() + filler},
		"moov at the end.mp4":   {video(locationBox), video("")},
		"tags at the end.webp":  {picture(locatedXMP), picture(xmpOf("", ""))},
		"a.xmp":                 {locatedXMP, xmpOf("", "")},
	} {
		for name, pack := range packers {
			t.Run(member+" in "+name, func(t *testing.T) {
				const track = `<gpx><trkpt lat="12.3456" lon="45.6789"/></gpx>`
				if report := find(t, name, pack("track.gpx", track, member, c.located)); report.Withheld != inArchive {
					t.Errorf("the report is %+v", report)
				}
				wantUntouched(t, name, pack("track.gpx", track, member, c.clean))
			})
		}
	}
}

func TestALocatedPhotoIsFoundBehindManyOthers(t *testing.T) {
	photo := plainJPEG() + nothing(memberBytes)
	var files []string
	for i := range 80 {
		files = append(files, fmt.Sprint(i, ".jpg"), photo)
	}
	if report := find(t, "a.tar", tarOf(append(files, "last.jpg", locatedJPEG)...)); report.Withheld != inArchive {
		t.Errorf("the report is %+v", report)
	}
}

func TestWhatCannotBeUnpackedIsUntouched(t *testing.T) {
	wantUntouched(t, "log.gz", gzipOf([]byte(strings.Repeat("lat 12.3456 lon 45.6789\n", 1000))))
	for name, pack := range packers {
		whole := pack("a.jpg", plainJPEG(), "b.jpg", plainJPEG())
		for at := 4; at < len(whole); at += 61 {
			wantUntouched(t, name, whole[:at])
			damaged := bytes.Clone(whole)
			damaged[at] ^= 0xff
			wantUntouched(t, name, damaged)
		}
	}
}

// bombOf returns a ZIP archive whose list names one deflated file many times.
func bombOf(content string, times int) []byte {
	const endBytes = 22
	single := string(zipOf(zip.Deflate, "a", content))
	listAt := strings.LastIndex(single, "PK\x01\x02")
	list := strings.Repeat(single[listAt:len(single)-endBytes], times)
	count := le32(times)[:2]
	return []byte(single[:listAt] + list + "PK\x05\x06" + nothing(4) + count + count + le32(len(list)) + le32(listAt) + nothing(2))
}

// Each of these unpacks to 160 GB, so the test ends only if the search is bounded.
func TestAZipBombIsUntouched(t *testing.T) {
	filler := nothing(32 << 20)
	for _, start := range []string{"", plainJPEG(), fileType + be32(0) + "mdat"} {
		wantUntouched(t, "bomb.zip", bombOf(start+filler, 5000))
	}
	if report := find(t, "bomb.zip", bombOf(locatedJPEG, 5000)); report.Withheld != inArchive {
		t.Errorf("such an archive is not read: %+v", report)
	}
}
