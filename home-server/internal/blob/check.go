package blob

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/fieldcast/fieldcast/protocol"
)

// ErrDamaged says that a piece is gone, lies on a bad part of its disk, or is not what its name says.
// No other error says anything about the piece.
var ErrDamaged = errors.New("is damaged")

// These two are kinds of ErrDamaged that an absent or failing disk does not explain.
var (
	// ErrAltered says that the piece has been read, and has other bytes.
	ErrAltered = fmt.Errorf("%w: its bytes have changed", ErrDamaged)
	// ErrRemoved says that the piece's file is gone, although its folder is there.
	ErrRemoved = fmt.Errorf("%w: its file is gone", ErrDamaged)
)

// Read returns the bytes of a piece that is sound. A cache reads the remote, and not its copy.
func (s *Store) Read(piece Name) ([]byte, error) {
	if s.cache != nil {
		return s.cache.Read(piece)
	}
	file, err := s.fs.Open(s.name(piece.Site, piece.Digest))
	if err != nil {
		return nil, s.openError(piece, err)
	}
	defer file.Close()
	var data bytes.Buffer
	if err := s.verify(piece, file, &data); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

// verify copies the file of a piece to w, and fails unless it has the piece's digest.
func (s *Store) verify(piece Name, file io.Reader, w io.Writer) error {
	hash := sha256.New()
	buffer, release := s.buffers.take(protocol.MaxPieceBytes)
	defer release()
	if _, err := io.CopyBuffer(io.MultiWriter(hash, w), io.LimitReader(file, protocol.MaxPieceBytes+1), buffer); err != nil {
		return s.readError(piece, err)
	}
	if protocol.Digest(hash.Sum(nil)) != piece.Digest {
		return s.damage(piece, ErrAltered)
	}
	return nil
}

func (s *Store) damage(piece Name, kind error) error {
	return fmt.Errorf("%s %w", s.name(piece.Site, piece.Digest), kind)
}

// openError takes only a missing file for damage. What else keeps this process from
// opening a file, such as a lack of descriptors, says nothing about the file.
func (s *Store) openError(piece Name, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := s.fs.ReadDir(filepath.Dir(s.name(piece.Site, piece.Digest))); err != nil {
		return s.damage(piece, fmt.Errorf("%w: its folder is gone", ErrDamaged))
	}
	return s.damage(piece, ErrRemoved)
}

// readError takes only what a bad sector causes for damage.
func (s *Store) readError(piece Name, err error) error {
	if errors.Is(err, syscall.EIO) {
		return s.damage(piece, fmt.Errorf("%w: %w", ErrDamaged, err))
	}
	return err
}
