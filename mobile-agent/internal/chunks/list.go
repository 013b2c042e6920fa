// Package chunks finds what a new version of a file shares with an earlier one, without
// the earlier one's bytes and without asking the server.
package chunks

import (
	"encoding/binary"
	"iter"

	"github.com/cespare/xxhash/v2"
	"github.com/restic/chunker"
)

// LeastFile is the size from which a file has a list.
const LeastFile = 64 << 10

// Stored lists depend on these. Changing one costs each file one whole upload.
const (
	polynomial = chunker.Pol(0x3DA3358B4DC173)
	// Chunks take from 8 to 64 KiB, and 24 on average.
	leastChunk, mostChunk, spreadBits = 8 << 10, 64 << 10, 14
	// They double after each doubleAfter of them, so that 1 TiB has a list of 8 MB.
	doubleAfter = 1 << 16
	recordBytes = 4 + 8
)

// List is a file's content-defined chunks: for each, its length and its hash. The hash
// need not withstand an attack. A false match gives the wrong digest at END, and then
// the file is sent whole.
type List []byte

type chunk struct {
	length int64
	hash   uint64
}

// all yields each chunk with its offset.
func (l List) all() iter.Seq2[int64, chunk] {
	return func(yield func(int64, chunk) bool) {
		for i, offset := 0, int64(0); i < l.count() && yield(offset, l.at(i)); i++ {
			offset += l.at(i).length
		}
	}
}

func (l List) count() int { return len(l) / recordBytes }

func (l List) at(i int) chunk {
	record := l[i*recordBytes:]
	return chunk{int64(binary.BigEndian.Uint32(record)), binary.BigEndian.Uint64(record[4:])}
}

// Splitter makes the list of what is written to it.
type Splitter struct {
	list    List
	chunker *chunker.BaseChunker
	hash    *xxhash.Digest
	length  int
}

// NewSplitter returns a splitter at the start of a file.
func NewSplitter() *Splitter { return &Splitter{chunker: newChunker(0), hash: xxhash.New()} }

func newChunker(doublings int) *chunker.BaseChunker {
	return chunker.NewBase(polynomial, chunker.WithBaseAverageBits(spreadBits+doublings),
		chunker.WithBaseBoundaries(leastChunk<<doublings, mostChunk<<doublings))
}

func (s *Splitter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		split := s.chunker.NextSplitPoint(rest)
		n := split
		if split < 0 {
			n = len(rest)
		}
		_, _ = s.hash.Write(rest[:n]) // It cannot fail.
		if s.length, rest = s.length+n, rest[n:]; split >= 0 {
			s.cut()
		}
	}
	return len(p), nil
}

func (s *Splitter) cut() {
	s.list = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(s.list, uint32(s.length)), s.hash.Sum64())
	s.hash.Reset()
	if s.length = 0; s.list.count()%doubleAfter == 0 {
		s.chunker = newChunker(s.list.count() / doubleAfter)
	}
}

// List ends the file.
func (s *Splitter) List() List {
	if s.length > 0 {
		s.cut()
	}
	return s.list
}
