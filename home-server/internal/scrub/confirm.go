package scrub

import (
	"errors"
	"fmt"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
)

const (
	// sampled is how many other pieces are read to tell a lost piece from a store that is absent.
	sampled = 15
	// fewestSuspicious removed files look like a copy that has yet to finish, if they are the majority.
	fewestSuspicious = 8
)

// Confirm reads a suspect piece again, and has forget drop it from the catalog if it is damaged
// and holds some content. The caller keeps the collector from removing pieces meanwhile.
func Confirm(cat *catalog.Catalog, read func(blob.Name) ([]byte, error), piece blob.Name,
	forget func(blob.Name) ([]catalog.Casualty, error)) (casualties []catalog.Casualty, damaged bool, err error) {
	used, err := cat.Uses(piece)
	if err != nil || !used {
		return nil, false, err
	}
	if _, err := read(piece); !errors.Is(err, blob.ErrDamaged) {
		return nil, false, err
	}
	casualties, err = forget(piece)
	return casualties, err == nil, err
}

// readWithDoubt is Store.Read, but its error matches blob.ErrDamaged only if the fault lies with the
// piece. If most of the site's pieces fail too, the disk may be unmounted or the bucket not yet filled.
func (s *Scrubber) readWithDoubt(piece blob.Name) ([]byte, error) {
	data, failure := s.Blobs.Read(piece)
	if !errors.Is(failure, blob.ErrDamaged) || errors.Is(failure, blob.ErrAltered) {
		return data, failure
	}
	others, err := s.Catalog.OtherPieces(piece, sampled)
	if err != nil {
		return nil, err
	}
	failed, tried := 1, 1+len(others)
	for _, other := range others {
		if _, err := s.Blobs.Read(other.Name); err != nil && !errors.Is(err, blob.ErrAltered) {
			failed++
		}
	}
	if 2*failed <= tried || failed < fewestSuspicious && errors.Is(failure, blob.ErrRemoved) {
		return nil, failure
	}
	return nil, fmt.Errorf("%d of %d pieces that were tried cannot be read (%s): bring the storage back or, if they are lost, run `home-server check`",
		failed, tried, failure.Error())
}
