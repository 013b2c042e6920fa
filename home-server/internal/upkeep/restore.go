package upkeep

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/protocol"
)

// Restored is the outcome of a restore.
type Restored struct {
	Tally
	// Aside is the folder that has the catalog which was replaced, if there was one.
	Aside string
	// Rulings are the revocations and takedowns that the restored catalog lacked, and has been given.
	Rulings []protocol.Ruling
}

// Restore sets up a data directory from a backup, which it only reads. The directory is new, or
// its catalog is lost or does not belong to its content. Content that is there stays.
func Restore(ctx context.Context, backup string, dir pairing.Directory, hold bool) (r Restored, err error) {
	saved, err := openSavedCatalog(backup)
	if err != nil {
		return r, err
	}
	defer saved.Close()
	unlock, err := catalog.Format.Lock(dir.Data)
	if err != nil {
		return r, err
	}
	defer unlock()
	later, err := checkReplaceable(dir)
	if err != nil {
		return r, err
	}
	create := func(folder string) error { return copyCatalog(saved, folder) }
	err = install(dir.Data, create, func(next *catalog.Catalog, to *blob.Store) error {
		if err := pairing.CheckOwner(next, dir); pairing.ProblemOf(err) == pairing.ForeignCatalog {
			return fmt.Errorf("%s is the backup of another home than the one whose content is in %s: name another backup, or another directory with --data", backup, dir)
		}
		if err := next.Sound(); err != nil {
			return err
		}
		if r.Tally, err = copyPieces(ctx, next, blob.At(disk.OS{}, backup), to); err != nil {
			return err
		}
		if r.Rulings, err = Resume(next, dir, backup, hold, later); err != nil {
			return err
		}
		r.Aside, err = setAside(dir.Data)
		return err
	})
	return r, err
}

// Resume makes a catalog that is behind its store fit to be served. It returns the rulings that the
// catalog lacked, of those that the store has kept and of the later ones that are given.
func Resume(cat *catalog.Catalog, store pairing.Store, from string, hold bool, later []protocol.Ruling) ([]protocol.Ruling, error) {
	// The sites are held before the mark lets a server start.
	if err := cat.Restored(from, hold); err != nil {
		return nil, err
	}
	return pairing.Adopt(cat, store, later)
}

// checkReplaceable fails if a directory holds a home that is sound. Of one that is not, it returns
// the rulings that can still be read.
func checkReplaceable(dir pairing.Directory) ([]protocol.Ruling, error) {
	if dir.Mirror {
		return nil, fmt.Errorf("%s holds a mirror: name another directory with --data", dir.Data)
	}
	cat, err := OpenUnverified(dir, rand.Reader)
	if errors.Is(err, ErrNoHome) || pairing.ProblemOf(err) == pairing.LostCatalog {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer cat.Close()
	sound := cat.Sound() == nil
	if _, err := pairing.Verify(cat, dir); !sound || pairing.ProblemOf(err) != pairing.NoProblem {
		return cat.Rulings.All(), nil
	}
	return nil, fmt.Errorf("%s holds a home already, which is not overwritten: move it aside, or name another directory with --data", dir.Data)
}

func copyCatalog(saved io.Reader, folder string) error {
	if err := (disk.OS{}).Mkdir(folder); err != nil {
		return err
	}
	file, err := disk.OS{}.Create(filepath.Join(folder, catalog.FileName))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, saved)
	return errors.Join(err, file.Sync(), file.Close())
}

// setAside moves a directory's catalog to a new folder, and returns that. A journal that was left
// behind would be played into the next catalog.
func setAside(data string) (folder string, err error) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		name := catalog.FileName + suffix
		if _, err := os.Lstat(filepath.Join(data, name)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if folder == "" {
			if folder, err = os.MkdirTemp(data, "replaced-catalog-"); err != nil {
				return "", err
			}
		}
		if err := os.Rename(filepath.Join(data, name), filepath.Join(folder, name)); err != nil {
			return "", err
		}
	}
	return folder, disk.OS{}.SyncDir(data)
}
