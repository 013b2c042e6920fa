package blob

import (
	"errors"
	"fmt"
	"io"
)

// openPiece is the file of a piece, of which only checked blocks are read.
type openPiece struct {
	Name
	store *Store
	file  io.ReadSeekCloser
	sums  *checksums
	// position is that of file, or negative if it is not known.
	position int64
}

func (s *Store) openPiece(piece Name) (*openPiece, error) {
	file, err := s.open(piece)
	if err != nil {
		return nil, err
	}
	sums, err := s.checksumsOf(piece, file)
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &openPiece{Name: piece, store: s, file: file, sums: sums, position: -1}, nil
}

// read returns bytes from offset on: at least one, and at most length. It reads the blocks
// that hold them into buffer, which must have room for one.
func (p *openPiece) read(buffer []byte, offset, length int64) ([]byte, error) {
	if offset >= p.sums.size {
		return nil, fmt.Errorf("the catalog names offset %d of the piece %s, which is shorter", offset, p.Digest)
	}
	start := offset - offset%checkedBytes
	wanted := (offset + length - start + checkedBytes - 1) / checkedBytes
	blocks := min(wanted, int64(len(buffer))/checkedBytes)
	data := buffer[:min(blocks*checkedBytes, p.sums.size-start)]
	if p.position != start {
		if _, err := p.file.Seek(start, io.SeekStart); err != nil {
			return nil, err
		}
	}
	p.position = -1
	_, err := io.ReadFull(p.file, data)
	truncated := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if err != nil && !truncated {
		return nil, p.store.readError(p.Name, err)
	}
	if truncated || !p.sums.match(data, start) {
		return nil, p.store.damage(p.Name, ErrAltered)
	}
	p.position = start + int64(len(data))
	data = data[offset-start:]
	return data[:min(int64(len(data)), length)], nil
}
