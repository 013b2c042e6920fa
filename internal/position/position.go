// Package position finds where a photo, a video or a sidecar says that it was made, and takes that out.
package position

import "io"

// Patch replaces bytes of a file with as many others, so that no offset within the file moves.
type Patch struct {
	Offset, Length int64
	// Data is repeated to fill Length.
	Data []byte
}

// Report is what a file holds. The zero value is a file without a position.
type Report struct {
	// Patches take out every position. They are in order, and do not overlap.
	Patches []Patch
	// Withheld, unless empty, says why the file cannot be cleaned.
	Withheld string
}

// Located reports whether readers must not get the file as it is.
func (r Report) Located() bool { return len(r.Patches) > 0 || r.Withheld != "" }

// HeadBytes is how much of a file CanHold needs.
const HeadBytes = 512

// Revision rises whenever Find learns to find more, so that stored reports are made again.
const Revision = 1

// CanHold reports whether a file with this name and beginning is of a kind that Find looks into.
func CanHold(name string, head []byte) bool { return false }

// Find reads the metadata of a file. It fails only if source does.
func Find(name string, source io.ReaderAt, size int64) (Report, error) { return Report{}, nil }

// Apply patches data, which holds the file's bytes from offset on.
func (r Report) Apply(data []byte, offset int64) {}
