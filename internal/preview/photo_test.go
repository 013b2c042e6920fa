package preview

import (
	"strings"
	"testing"
)

func TestWhatCamerasWriteIsAPhotoByItsName(t *testing.T) {
	for _, ending := range strings.Fields("CR3 RAF ORF RW2 PEF SRW NRW HIF jfif MPO jpe jxl crw x3f jpg") {
		if !IsPhoto("a/b." + ending) {
			t.Errorf("%s is no photo", ending)
		}
	}
	for _, name := range []string{"a.mp4", "a.svg", "a.gif", "a.raw", "a.jfif" + CopySuffix} {
		if IsPhoto(name) {
			t.Errorf("%s is a photo", name)
		}
	}
	if !Decodable("a.jfif") || !Decodable("a.MPO") || Decodable("a.cr3") {
		t.Error("only the relatives of JPEG have copies")
	}
}

func TestAPhotoIsKnownByItsContent(t *testing.T) {
	for head, want := range map[string]bool{
		"\xff\xd8\xff\xe1": true, "IIRO\x08\x00\x00\x00": true, "IIU\x00\x18": true, "FUJIFILMCCD-RAW 0201": true, "MM\x00*\x00": true,
		"RIFF\x00\x00\x00\x00WEBPVP8 ":                     true,
		"\x00\x00\x00\x18ftypcrx \x00\x00\x00\x01crx isom": true,
		"\x00\x00\x00\x18ftypXXXX\x00\x00\x00\x00isommif1": true,
		"\x00\x00\x00\x14ftypisom\x00\x00\x00\x00mp41heic": false,
		"RIFF\x00\x00\x00\x00WAVEfmt ":                     false,
		"MMORPG notes":                                     false,
		"":                                                 false,
	} {
		if LooksLikePhoto([]byte(head)) != want {
			t.Errorf("%q: want %v", head, want)
		}
	}
}
