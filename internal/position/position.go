// Package position finds where a photo, a video or a sidecar says that it was made, and takes that out.
//
// It never moves a byte. A position is overwritten in place with whatever its format skips, so the
// cleaned file has the size, the offsets and the coded pictures of the original.
package position

import (
	"io"
	"sort"
)

// Patch replaces bytes of a file with as many others, so that no offset within the file moves.
type Patch struct {
	Offset, Length int64
	// Data is repeated to fill Length. Patches may share it, so it must not be changed.
	Data []byte
}

func (p Patch) end() int64 { return p.Offset + p.Length }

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
const Revision = 2

// MaxPatches bounds a report. It allows for a position in every frame of an hour of video.
const MaxPatches = 250_000

// CanHold reports whether a file with this name and beginning is of a kind that Find looks into.
func CanHold(name string, head []byte) bool { return cleanerFor(name, head) != nil }

// Find reads the metadata of a file. It fails only if source does.
func Find(name string, source io.ReaderAt, size int64) (Report, error) {
	return newScan(size).find(name, source, size)
}

func (s *scan) find(name string, source io.ReaderAt, size int64) (Report, error) {
	whole := region{scan: s, store: &fileStore{scan: s, source: source, size: size}, size: size}
	if clean := cleanerFor(name, whole.read(0, HeadBytes)); clean != nil {
		clean(whole)
	}
	return s.report()
}

// Apply patches data, which holds the file's bytes from offset on.
func (r Report) Apply(data []byte, offset int64) {
	end := offset + int64(len(data))
	first := sort.Search(len(r.Patches), func(i int) bool { return r.Patches[i].end() > offset })
	for _, patch := range r.Patches[first:] {
		if patch.Offset >= end {
			return
		}
		for at := max(patch.Offset, offset); at < min(patch.end(), end); at++ {
			data[at-offset] = patch.Data[(at-patch.Offset)%int64(len(patch.Data))]
		}
	}
}

// within returns the part of a patch that lies between two offsets.
func (p Patch) within(from, to int64) Patch {
	from = max(from, p.Offset)
	part := Patch{Offset: from, Length: min(to, p.end()) - from, Data: p.Data}
	if turn := (from - p.Offset) % int64(len(p.Data)); turn > 0 {
		part.Data = append(append([]byte{}, p.Data[turn:]...), p.Data[:turn]...)
	}
	return part
}
