package position

import (
	"errors"
	"io"
	"sort"
)

// store is bytes that can be read and patched: the file, or a view or a copy of a part of it.
// Regions see to it that every access lies within the store.
type store interface {
	// read returns nil if the scan stops. The caller must not change the result.
	read(at, length int64) []byte
	patch(p Patch)
}

// fileStore reads the source through a few recent blocks, and collects the patches for the report.
type fileStore struct {
	scan   *scan
	source io.ReaderAt
	size   int64
	reads  int
	// recent has the last used block first.
	recent [8]block
}

type block struct {
	at   int64
	data []byte
}

func (f *fileStore) read(at, length int64) []byte {
	for i, b := range f.recent {
		if at >= b.at && at+length <= b.at+int64(len(b.data)) {
			copy(f.recent[1:i+1], f.recent[:i])
			f.recent[0] = b
			return b.data[at-b.at:][:length:length]
		}
	}
	f.reads++
	if f.reads > maxReads {
		f.scan.withhold(tooIntricate)
		return nil
	}
	data := make([]byte, min(max(length, HeadBytes), f.size-at))
	if n, err := f.source.ReadAt(data, at); n < len(data) {
		if err == nil || errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		f.scan.err = err
		return nil
	}
	copy(f.recent[1:], f.recent[:])
	f.recent[0] = block{at, data}
	return data[:length:length]
}

func (f *fileStore) patch(p Patch) { f.scan.add(p) }

// memoryStore is an unpacked or checksummed part of the file, which has to be written back as a whole.
type memoryStore struct {
	original []byte
	// cleaned is nil until the first patch.
	cleaned []byte
}

func (m *memoryStore) read(at, length int64) []byte { return m.original[at:][:length:length] }

func (m *memoryStore) patch(p Patch) {
	if m.cleaned == nil {
		m.cleaned = append([]byte{}, m.original...)
	}
	Report{Patches: []Patch{p}}.Apply(m.cleaned, 0)
}

// joinedStore is metadata that the file holds in several parts.
type joinedStore struct {
	parts []region
	// ends has the offset at which each part ends.
	ends []int64
}

// overlapping visits the parts that lie between two offsets, each with its own offset.
func (j *joinedStore) overlapping(from, to int64, visit func(part region, start int64)) {
	first := sort.Search(len(j.ends), func(i int) bool { return j.ends[i] > from })
	for i := first; i < len(j.parts) && j.ends[i]-j.parts[i].size < to; i++ {
		visit(j.parts[i], j.ends[i]-j.parts[i].size)
	}
}

func (j *joinedStore) read(at, length int64) []byte {
	data := make([]byte, 0, length)
	j.overlapping(at, at+length, func(part region, start int64) {
		data = append(data, part.read(max(at-start, 0), length-int64(len(data)))...)
	})
	if int64(len(data)) < length {
		return nil
	}
	return data
}

func (j *joinedStore) patch(p Patch) {
	j.overlapping(p.Offset, p.end(), func(part region, start int64) {
		piece := p.within(start, start+part.size)
		part.sub(piece.Offset-start, piece.Length).fill(piece.Data)
	})
}

// narrowStore shows UTF-16 as one byte for each unit. Whatever is not ASCII reads as a question mark.
type narrowStore struct {
	wide region
	// low is the place of the less significant byte in a unit: 0 or 1.
	low int
}

func (n *narrowStore) read(at, length int64) []byte {
	units := n.wide.read(2*at, 2*length)
	if units == nil {
		return nil
	}
	data := make([]byte, length)
	for i := range data {
		data[i] = units[2*i+n.low]
		if units[2*i+1-n.low] != 0 {
			data[i] = '?'
		}
	}
	return data
}

func (n *narrowStore) patch(p Patch) {
	units := make([]byte, 2*len(p.Data))
	for i, character := range p.Data {
		units[2*i+n.low] = character
	}
	n.wide.sub(2*p.Offset, 2*p.Length).fill(units)
}
