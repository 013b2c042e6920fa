package upkeep

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/collector"
	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/protocol"
)

// Repair gives a home those of its lost files that a backup has, and returns them. It only
// reads the backup, and runs beside the server.
func Repair(ctx context.Context, cat *catalog.Catalog, data, backup string) ([]catalog.LostFile, error) {
	saved, err := openSavedCatalog(backup)
	if err != nil {
		return nil, err
	}
	defer saved.Close()
	// Opening a catalog may upgrade it, so a copy is opened.
	scratch, err := os.MkdirTemp(data, "repair-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	folder := filepath.Join(scratch, "catalog")
	if err := copyCatalog(saved, folder); err != nil {
		return nil, err
	}
	earlier, err := catalog.OpenExisting(folder, rand.Reader)
	if err != nil {
		return nil, err
	}
	defer earlier.Close()
	if !earlier.Identity.Equal(cat.Identity) {
		return nil, fmt.Errorf("%s is the backup of another home server: name one of this home", backup)
	}
	resume, err := collector.Pause(ctx, data)
	if err != nil {
		return nil, err
	}
	defer resume()
	return mender{earlier: earlier, from: blob.At(disk.OS{}, backup), to: blob.At(disk.OS{}, data)}.mendAll(ctx, cat)
}

// openSavedCatalog opens the file of a backup's catalog.
func openSavedCatalog(backup string) (*os.File, error) {
	err := format().Check(backup)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is not a backup: name the directory that `home-server backup` wrote", backup)
	}
	if err != nil {
		return nil, err
	}
	saved, err := os.Open(filepath.Join(backup, catalog.FileName))
	if err != nil {
		return nil, fmt.Errorf("the backup in %s was never finished, or cannot be read (%w)", backup, errors.Unwrap(err))
	}
	return saved, nil
}

// carryOver gives the next catalog of a backup those of its lost files that the present one has, and returns them.
func carryOver(ctx context.Context, next *catalog.Catalog, dir string, pieces *blob.Store) ([]catalog.LostFile, error) {
	if !catalog.Exists(dir) {
		return nil, nil
	}
	earlier, err := catalog.OpenExisting(dir, rand.Reader)
	if err != nil {
		return nil, err
	}
	carried, err := mender{earlier: earlier, from: pieces, to: pieces}.mendAll(ctx, next)
	return carried, errors.Join(err, earlier.Close())
}

// mender takes lost files from an earlier catalog and its pieces.
type mender struct {
	earlier  *catalog.Catalog
	from, to *blob.Store
}

func (m mender) mendAll(ctx context.Context, cat *catalog.Catalog) (mended []catalog.LostFile, err error) {
	lost, err := cat.Lost("")
	if err != nil {
		return nil, err
	}
	for _, file := range lost {
		layout, err := m.earlier.ExtentsOf(file)
		if err != nil {
			return mended, err
		}
		pieces, err := m.bring(ctx, file.Site, layout)
		if len(layout) == 0 || errors.Is(err, blob.ErrDamaged) {
			continue
		}
		if err != nil {
			return mended, err
		}
		if err := cat.Mend(file, layout, pieces); err != nil {
			return mended, err
		}
		mended = append(mended, file)
	}
	return mended, nil
}

// bring sees to it that the pieces of a layout are sound where they are needed.
func (m mender) bring(ctx context.Context, site protocol.Site, layout []blob.Extent) (pieces []catalog.SoundPiece, err error) {
	brought := map[protocol.Digest]bool{}
	for _, extent := range layout {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if brought[extent.Piece] {
			continue
		}
		brought[extent.Piece] = true
		name := blob.Name{Site: site, Digest: extent.Piece}
		data, err := m.to.Read(name)
		if errors.Is(err, blob.ErrDamaged) {
			data, err = m.copyPiece(name)
		}
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, catalog.SoundPiece{Stored: blob.Stored{Digest: extent.Piece}, Size: int64(len(data))})
	}
	return pieces, nil
}

func (m mender) copyPiece(name blob.Name) ([]byte, error) {
	data, err := m.from.Read(name)
	if err != nil {
		return nil, err
	}
	staged, err := m.to.Stage(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return data, m.to.Commit(name.Site, []*blob.Staged{staged}, func(int) error { return nil })
}
