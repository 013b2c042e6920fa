package preview

import (
	"bytes"
	"slices"
)

// photoStarts are the first bytes of photos and raw files, but for those made of boxes.
var photoStarts = []string{
	"\xff\xd8\xff", "\x89PNG\r\n\x1a\n",
	"II*\x00", "MM\x00*", "II+\x00", "MM\x00+", // TIFF and BigTIFF, and most raw files
	"IIRO\x08\x00", "IIRS\x08\x00", "MMOR\x00", // Olympus
	"IIU\x00",                    // Panasonic and Leica
	"FUJIFILMCCD-RAW",            // Fujifilm
	"II\x1a\x00\x00\x00HEAPCCDR", // Canon's CRW
	"\x00MRM",                    // Minolta
	"FOVb",                       // Sigma
	"II\xbc\x01",                 // JPEG XR
	"\x00\x00\x00\x0cJXL ",       // JPEG XL
	"\x00\x00\x00\x0cjP  ",       // JPEG 2000
}

// photoBrands are those of HEIF, AVIF and Canon's CR3.
var photoBrands = []string{"heic", "heix", "heim", "heis", "hevc", "hevx", "mif1", "mif2", "msf1", "avif", "avis", "crx "}

// LooksLikePhoto goes by the first position.HeadBytes of a file. A photo's copy looks like one too.
func LooksLikePhoto(head []byte) bool {
	if slices.ContainsFunc(photoStarts, func(start string) bool { return bytes.HasPrefix(head, []byte(start)) }) {
		return true
	}
	if len(head) < 12 {
		return false
	}
	if string(head[:4]) == "RIFF" {
		return string(head[8:12]) == "WEBP"
	}
	if string(head[:3]) != "\x00\x00\x00" || string(head[4:8]) != "ftyp" {
		return false
	}
	for at := 8; at+4 <= min(int(head[3]), len(head)); at += 4 {
		if slices.Contains(photoBrands, string(head[at:at+4])) {
			return true
		}
	}
	return false
}
