package preview

import (
	"bufio"
	"io"
	"slices"
)

// bitReader reads a JPEG's segments, and the coded bits between them.
type bitReader struct {
	source *bufio.Reader
	// buffer has count bits, at its upper end.
	buffer uint64
	count  int
	// marker, unless 0, has ended the coded bits.
	marker byte
	// err is set once bits were taken that the file does not have, or that are no code.
	err error
}

// fill reads ahead as far as the coded bits go.
func (r *bitReader) fill() {
	for r.count <= 56 && r.marker == 0 {
		b, err := r.source.ReadByte()
		for next := b; next == 0xff && err == nil; {
			next, err = r.source.ReadByte()
			if next != 0xff {
				r.marker = next
			}
		}
		if err != nil || r.marker != 0 {
			return
		}
		r.buffer |= uint64(b) << (56 - r.count)
		r.count += 8
	}
}

// take returns up to 16 bits.
func (r *bitReader) take(n int) int {
	if r.count < n {
		r.fill()
		if r.count < n {
			r.err = errDamagedJPEG
			r.count = n
		}
	}
	bits := int(r.buffer >> (64 - n))
	r.buffer <<= n
	r.count -= n
	return bits
}

// signed returns a number of n bits, of which the lower half stand for negative ones.
func (r *bitReader) signed(n int) int {
	value := r.take(n)
	if n > 0 && value < 1<<(n-1) {
		value -= 1<<n - 1
	}
	return value
}

// nextMarker skips whatever comes before one.
func (r *bitReader) nextMarker() (byte, error) {
	for r.marker == 0 {
		r.buffer, r.count = 0, 0
		r.fill()
		if r.marker == 0 && r.count == 0 {
			return 0, io.ErrUnexpectedEOF
		}
	}
	marker := r.marker
	*r = bitReader{source: r.source}
	return marker, nil
}

// segmentBody returns bytes that last until the next read.
func (r *bitReader) segmentBody() ([]byte, error) {
	header, err := r.source.Peek(2)
	if err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	segment, err := r.source.Peek(max(int(header[0])<<8|int(header[1]), 2))
	if err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	_, err = r.source.Discard(len(segment))
	return segment[2:], err
}

// huffmanTable is a canonical code, whose words of one length are consecutive numbers.
type huffmanTable struct {
	symbols []byte
	// limits has, by length, the first 16 bits that begin with no word so short.
	limits [17]int
	// offsets has, by length, what turns a word into the index of its symbol.
	offsets [17]int
	// shortest has the least length that a word can have, by its first byte.
	shortest [256]uint8
}

// read returns what follows the table.
func (t *huffmanTable) read(body []byte) ([]byte, error) {
	if len(body) < 16 {
		return nil, errDamagedJPEG
	}
	word, total := 0, 0
	for length := 1; length <= 16; length++ {
		count := int(body[length-1])
		t.offsets[length] = total - word
		t.limits[length] = (word + count) << (16 - length)
		total += count
		word = (word + count) << 1
	}
	if len(body) < 16+total || t.limits[16] > 1<<16 {
		return nil, errDamagedJPEG
	}
	t.symbols = slices.Clone(body[16:][:total])
	length := uint8(1)
	for first := range t.shortest {
		for length < 16 && first<<8 >= t.limits[length] {
			length++
		}
		t.shortest[first] = length
	}
	return body[16+total:], nil
}

// symbol returns the two halves of the next symbol: a run of zeros, and the size of a number.
func (r *bitReader) symbol(t *huffmanTable) (run, size int) {
	if r.count < 16 {
		r.fill()
	}
	ahead := int(r.buffer >> 48)
	for length := int(t.shortest[ahead>>8]); length <= 16; length++ {
		if ahead < t.limits[length] {
			symbol := t.symbols[ahead>>(16-length)+t.offsets[length]]
			r.take(length)
			return int(symbol >> 4), int(symbol & 15)
		}
	}
	r.err = errDamagedJPEG
	return 0, 0
}
