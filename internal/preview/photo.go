package preview

import (
	"io"
	"path"
	"slices"
	"strings"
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

// Convertible reports whether a picture can have a copy and a thumbnail, as far as its name and its header tell.
func Convertible(name string, source io.ReaderAt, size int64) bool {
	if !Decodable(name) {
		return false
	}
	_, err := planFor(io.NewSectionReader(source, 0, size), copySide)
	return err == nil
}
