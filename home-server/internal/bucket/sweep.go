package bucket

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
)

// Sweep removes the objects from before a time that the catalog does not name, as a node leaves
// them that dies between an upload and its record. In a versioned bucket it also removes what
// was only hidden, and the replaced marks. It passes over what else it finds.
func (p Pieces) Sweep(before time.Time) error {
	if err := p.Catalog.Marked(); err != nil {
		return err
	}
	spared, err := p.Catalog.SparesUnknown()
	if err != nil {
		return err
	}
	versioned, err := p.Versioned(p.Context)
	if err != nil {
		return err
	}
	// The iterator follows the pages, of 1,000 names each.
	for found := range p.client.ListObjectsIter(p.Context, p.name, minio.ListObjectsOptions{Prefix: p.prefix, Recursive: true, WithVersions: versioned}) {
		if found.Err != nil {
			return found.Err
		}
		if !found.LastModified.Before(before) {
			continue
		}
		name := strings.TrimPrefix(found.Key, p.prefix)
		unused := versioned && !found.IsLatest && pairing.IsOwnFile(name)
		if !unused && !spared {
			if unused, err = p.isOrphan(name); err != nil {
				return err
			}
		}
		if !unused {
			continue
		}
		if err := p.removeVersion(p.Context, name, found.VersionID); err != nil {
			return err
		}
	}
	return p.Context.Err()
}

// isOrphan reports whether an object is named like a piece, and the catalog does not name it.
func (p Pieces) isOrphan(object string) (bool, error) {
	piece, isPiece := parseObject(object)
	if !isPiece {
		return false, nil
	}
	named, err := p.Catalog.Object(piece)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return err == nil && named != object, err
}
