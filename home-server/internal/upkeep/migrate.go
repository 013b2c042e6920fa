package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/bucket"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/home-server/internal/postgres"
	"github.com/fieldcast/fieldcast/internal/disk"
)

const (
	// moved is the file that keeps a home from being run in its old directory beside its cluster.
	moved = "MIGRATED"
	// uploadedTogether is how many pieces are on their way to the store at once.
	uploadedTogether = 8
)

// Moved reports whether the home in a data directory has been migrated.
func Moved(data string) bool {
	_, err := os.Stat(filepath.Join(data, moved))
	return err == nil
}

// Migrate copies a home that is not being served to an empty database and a store. If it is
// cut short, running it again goes on from there.
func Migrate(ctx context.Context, cat *catalog.Catalog, data string, database *postgres.Server, store *bucket.Bucket) (t Tally, err error) {
	unlock, err := catalog.Format.Lock(data)
	if err != nil {
		return t, err
	}
	defer unlock()
	if err := cat.Sound(); err != nil {
		return t, err
	}
	blobs := blob.At(disk.OS{}, data)
	err = cat.MoveTo(ctx, database, func() error {
		if err := store.Open(ctx, cat.Home, true); err != nil {
			return err
		}
		if _, err := pairing.Adopt(cat, bucket.Pieces{Bucket: store, Catalog: cat, Context: ctx}, nil); err != nil {
			return err
		}
		uploads, ctx := errgroup.WithContext(ctx)
		uploads.SetLimit(uploadedTogether)
		err := cat.EachPiece(func(piece blob.Name, size int64) error {
			t.Pieces, t.Bytes = t.Pieces+1, t.Bytes+size
			content, err := blobs.Read(piece)
			if errors.Is(err, blob.ErrDamaged) {
				return fmt.Errorf("%w: run `home-server check`, and then this again", err)
			} else if err == nil {
				uploads.Go(func() error { return store.Migrate(ctx, piece, content) })
			}
			return cmp.Or(err, ctx.Err())
		})
		return cmp.Or(uploads.Wait(), err)
	})
	if err != nil {
		return t, err
	}
	return t, disk.Replace(filepath.Join(data, moved), []byte("This home has moved to a cluster. Nothing here is used any more.\n"))
}
