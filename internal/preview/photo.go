package preview

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/internal/position"
)

// CopySuffix follows a photo's name in that of its copy.
const CopySuffix = ".1600.jpg"

// jpegExtensions are the names that a JPEG goes by.
var jpegExtensions = []string{".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".mpo"}

// photoExtensions are those of what cameras and phones make, beside JPEG.
var photoExtensions = []string{
	".png", ".webp", ".heic", ".heif", ".hif", ".heics", ".heifs", ".avif", ".jxl", ".jp2", ".jxr", ".tif", ".tiff", ".thm", ".insp", ".jps",
	// These are raw files.
	".dng", ".gpr", ".crw", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".arq", ".sr2", ".srf", ".raf", ".orf", ".ori", ".rw2", ".rwl",
	".pef", ".srw", ".x3f", ".mrw", ".3fr", ".fff", ".iiq", ".erf", ".mef", ".mos", ".kdc", ".dcr",
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// IsPhoto goes by the name. A copy is none.
func IsPhoto(name string) bool {
	known := slices.Contains(jpegExtensions, extension(name)) || slices.Contains(photoExtensions, extension(name))
	return known && Original(name) == name
}

// Decodable reports whether a file's name is that of a format that Make and Copy read.
func Decodable(name string) bool {
	return slices.Contains(jpegExtensions, extension(name)) || slices.Contains([]string{".png", ".webp", ".gif"}, extension(name))
}

// Original returns the name of the photo that a copy was made of, and any other name as it is.
func Original(name string) string {
	if original, copied := strings.CutSuffix(name, CopySuffix); copied && Decodable(original) {
		return original
	}
	return name
}

// Flaws are what a publisher should know of a photo. The values are stored.
type Flaws int

// Located holds a GPS position. Unconvertible can have neither copy nor thumbnail.
const (
	Located Flaws = 1 << iota
	Unconvertible
)

// Inspect reads only a photo's headers.
func Inspect(name string, source io.ReaderAt, size int64) (flaws Flaws) {
	if !IsPhoto(name) {
		return 0
	}
	if _, err := measure(io.NewSectionReader(source, 0, size)); err != nil || !Decodable(name) {
		flaws = Unconvertible
	}
	if report, _ := position.Find(name, source, size); report.Located() {
		flaws |= Located
	}
	return flaws
}
