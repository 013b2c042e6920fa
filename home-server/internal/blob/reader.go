package blob

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fieldcast/fieldcast/protocol"
)

// Extent says that a range of a file is the bytes of Piece from PieceStart.
type Extent struct {
	protocol.Range
	Piece      protocol.Digest
	PieceStart int64
}

// Layout is a file as a list of extents.
type Layout struct {
	Size int64
	// From returns some of the extents, in order, from the one that holds offset.
	From func(offset int64) ([]Extent, error)
	// First, unless nil, is what From returns for 0.
	First []Extent
	// Permit, unless nil, is asked before each piece whether the reading may go on.
	Permit func() error
	// Patch, unless nil, may change the file's bytes from offset on, once they have been checked.
	Patch func(data []byte, offset int64)
}

// Reader reads a file out of its pieces, with one of them open at a time. It returns no byte that
// it has not checked. It fails with ErrDamaged at a damaged piece, and tells the store's watcher.
type Reader struct {
	store   *Store
	site    protocol.Site
	layout  Layout
	extents []Extent
	offset  int64
	// piece, unless nil, is that of extent.
	piece  *openPiece
	extent Extent
	// held lies within block, and has the file's bytes from heldStart on. It serves short reads.
	block, held []byte
	heldStart   int64
}

// Reader returns a reader of one of site's files. Close it after use.
func (s *Store) Reader(site protocol.Site, layout Layout) *Reader {
	return &Reader{store: s, site: site, layout: layout, extents: layout.First}
}

func (e Extent) holds(offset int64) bool { return e.Start <= offset && offset < e.End() }

// next returns up to length of the file's bytes from start on, within buffer.
func (r *Reader) next(buffer []byte, start, length int64) ([]byte, error) {
	data, err := r.tryNext(buffer, start, length)
	// A second try succeeds if only a cache's copy was damaged, or if the pieces
	// of a file that is still arriving have since been merged.
	if errors.Is(err, ErrDamaged) {
		_ = r.Close()
		r.extents = nil
		r.store.dropCopy(Name{r.site, r.extent.Piece})
		data, err = r.tryNext(buffer, start, length)
	}
	if errors.Is(err, ErrDamaged) && r.store.suspect != nil {
		r.store.suspect(Name{r.site, r.extent.Piece})
	}
	if err == nil && r.layout.Patch != nil {
		r.layout.Patch(data, start)
	}
	return data, err
}

func (r *Reader) tryNext(buffer []byte, start, length int64) ([]byte, error) {
	if r.piece == nil || !r.extent.holds(start) {
		if err := r.openExtent(start); err != nil {
			return nil, err
		}
	}
	return r.piece.read(buffer, r.extent.PieceStart+start-r.extent.Start, min(length, r.extent.End()-start))
}

// openExtent opens the piece that holds an offset of the file.
func (r *Reader) openExtent(offset int64) (err error) {
	_ = r.Close()
	if offset >= r.layout.Size {
		return io.EOF
	}
	if r.layout.Permit != nil {
		if err := r.layout.Permit(); err != nil {
			return err
		}
	}
	holds := func(e Extent) bool { return e.holds(offset) }
	i := slices.IndexFunc(r.extents, holds)
	if i < 0 {
		if r.extents, err = r.layout.From(offset); err != nil {
			return err
		}
		i = slices.IndexFunc(r.extents, holds)
	}
	if i < 0 {
		return fmt.Errorf("%w: no piece holds offset %d", ErrLacking, offset)
	}
	r.extent = r.extents[i]
	r.piece, err = r.store.openPiece(Name{r.site, r.extent.Piece})
	return err
}

// ErrLacking says that the catalog has no piece for a part of a file, as after it has forgotten a damaged one.
var ErrLacking = errors.New("a part of the file is lacking")

func (r *Reader) Read(p []byte) (int, error) {
	if r.offset >= r.layout.Size {
		return 0, io.EOF
	}
	if r.offset < r.heldStart || r.offset >= r.heldStart+int64(len(r.held)) {
		if r.block == nil {
			r.block = make([]byte, checkedBytes)
		}
		var err error
		r.heldStart = r.offset
		if r.held, err = r.next(r.block, r.offset, checkedBytes); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.held[r.offset-r.heldStart:])
	r.offset += int64(n)
	return n, nil
}

// ReadAt moves the reader, so it is not for concurrent use.
func (r *Reader) ReadAt(p []byte, offset int64) (int, error) {
	if _, err := r.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(r, p[:max(min(int64(len(p)), r.layout.Size-offset), 0)])
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// CopyN is io.CopyN, with fewer system calls and copies.
func (r *Reader) CopyN(w io.Writer, n int64) (written int64, err error) {
	buffer, release := r.store.buffers.take(n)
	defer release()
	for written < n {
		data, err := r.next(buffer, r.offset, n-written)
		if err != nil {
			return written, err
		}
		copied, err := w.Write(data)
		written += int64(copied)
		r.offset += int64(copied)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Seek implements io.Seeker.
func (r *Reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.layout.Size
	}
	if offset < 0 {
		return 0, fmt.Errorf("the offset %d lies before the file", offset)
	}
	r.offset = offset
	return offset, nil
}

// Close closes the open piece.
func (r *Reader) Close() error {
	piece := r.piece
	if piece == nil {
		return nil
	}
	r.piece = nil
	return piece.file.Close()
}
