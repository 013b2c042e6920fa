package upkeep

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/collector"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/internal/statedir"
	"github.com/fieldcast/fieldcast/protocol"
)

// A backup has the layout of a data directory under a format of its own, so that no
// server is started on it by mistake.
func format() statedir.Format {
	return statedir.Format{Program: "home-backup", Version: 1, Flag: "the command's argument"}
}

// syncedTogether is how many pieces wait for the disk at once.
const syncedTogether = 16

// Saved is the outcome of a backup.
type Saved struct {
	Tally
	// Carried are the files that home has lost, and that stay from the earlier backup.
	Carried []catalog.LostFile
}

// Backup makes dir a copy of a home as it stands. An earlier backup there is brought up
// to date, and stays whole until the new one is. It keeps its copy of each file that home has lost.
func Backup(ctx context.Context, cat *catalog.Catalog, data, dir string) (t Saved, err error) {
	if found, _ := os.ReadDir(dir); len(found) > 0 && format().Check(dir) != nil {
		return t, fmt.Errorf("%s holds something other than a backup: name a new or empty directory", dir)
	}
	if err := cat.Sound(); err != nil {
		return t, err
	}
	unlock, err := format().Lock(dir)
	if err != nil {
		return t, err
	}
	defer unlock()
	if err := checkReplaces(cat, dir); err != nil {
		return t, err
	}
	resume, err := collector.Pause(ctx, data)
	if err != nil {
		return t, err
	}
	defer resume()
	err = install(dir, cat.Snapshot, func(next *catalog.Catalog, to *blob.Store) (err error) {
		if t.Carried, err = carryOver(ctx, next, dir, to); err != nil {
			return err
		}
		t.Tally, err = copyPieces(ctx, next, blob.At(disk.OS{}, data), to)
		return err
	})
	if resume(); err != nil {
		return t, err
	}
	if err := prune(dir); err != nil {
		return t, err
	}
	// The backup is whole even if home's own disk has no room for the line in its log.
	if err := cat.Note("backed up", dir); !database.IsFull(err) {
		return t, err
	}
	return t, nil
}

// checkReplaces fails unless the catalog is a later state of the backup in dir, if there is one. So a
// home that was set up anew, or put back to an earlier time, cannot wipe out a better backup.
func checkReplaces(cat *catalog.Catalog, dir string) error {
	if !catalog.Exists(dir) {
		return nil
	}
	earlier, err := catalog.OpenExisting(dir, rand.Reader)
	if err != nil {
		return fmt.Errorf("cannot bring the backup up to date (%w): name another directory", err)
	}
	defer earlier.Close()
	if !earlier.Identity.Equal(cat.Identity) {
		return fmt.Errorf("%s is the backup of another home server: name another directory", dir)
	}
	marks, err := earlier.Marks()
	if err != nil {
		return err
	}
	for _, mark := range marks {
		if reached, err := cat.Reached(mark); err != nil || !reached {
			return cmp.Or(err, fmt.Errorf("%s has changes that this home lacks, as after a restore from an older backup: name another directory", dir))
		}
	}
	return nil
}

// install has create write a catalog to a new folder, and fill bring its pieces to
// dir. Only then does it become dir's catalog.
func install(dir string, create func(folder string) error, fill func(*catalog.Catalog, *blob.Store) error) error {
	folder := filepath.Join(dir, "next")
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	blobs, err := blob.Open(disk.OS{}, dir)
	if err == nil {
		err = create(folder)
	}
	if err != nil {
		return err
	}
	next, err := catalog.OpenExisting(folder, rand.Reader)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(next, blobs), next.Close()); err != nil {
		return err
	}
	// Closing folds the journal into the file, and says nothing if there is no room for that.
	if _, err := os.Stat(filepath.Join(folder, catalog.FileName+"-wal")); err == nil {
		return fmt.Errorf("cannot finish the catalog in %s: see that its disk has room", dir)
	}
	if err := os.Rename(filepath.Join(folder, catalog.FileName), filepath.Join(dir, catalog.FileName)); err != nil {
		return err
	}
	return disk.OS{}.SyncDir(dir)
}

// copyPieces leaves out what is sound already, and has cat forget what is damaged on both sides.
func copyPieces(ctx context.Context, cat *catalog.Catalog, from, to *blob.Store) (t Tally, err error) {
	var site protocol.Site
	var staged []*blob.Staged
	commit := func() error {
		defer func() { staged = nil }()
		return to.Commit(site, staged, func(int) error { return nil })
	}
	err = cat.EachPiece(func(piece blob.Name, size int64) error {
		t.Pieces, t.Bytes = t.Pieces+1, t.Bytes+size
		if _, err := to.Read(piece); err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		data, err := from.Read(piece)
		if errors.Is(err, blob.ErrDamaged) {
			t.Damaged++
			_, err = cat.Damaged(piece)
			return err
		}
		if err == nil && (piece.Site != site || len(staged) == syncedTogether) {
			err = commit()
		}
		if err != nil {
			return err
		}
		copied, err := to.Stage(bytes.NewReader(data), int64(len(data)))
		if err == nil {
			site, staged = piece.Site, append(staged, copied)
		}
		return err
	})
	return t, errors.Join(err, commit())
}

// prune removes the pieces that only an earlier backup needed.
func prune(dir string) error {
	cat, err := catalog.OpenExisting(dir, rand.Reader)
	if err != nil {
		return err
	}
	blobs := blob.At(disk.OS{}, dir)
	return errors.Join(blobs.Sweep(func(remove func(blob.Name) error) error {
		return blobs.Walk(func(piece blob.Name) error {
			if used, err := cat.Uses(piece); used || err != nil {
				return err
			}
			return remove(piece)
		})
	}), cat.Close())
}
