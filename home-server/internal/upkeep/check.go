// Package upkeep opens, checks, backs up, restores and migrates a home. Checks and backups
// run beside its server.
package upkeep

import (
	"context"
	"errors"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/bucket"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/collector"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/home-server/internal/scrub"
	"github.com/fieldcast/fieldcast/protocol"
)

// Tally counts the pieces that were gone through.
type Tally struct {
	Pieces, Bytes, Damaged int64
}

// Found is told of what lay in a damaged piece.
type Found func(protocol.Site, catalog.Casualty)

// Content is a store whose pieces can be checked.
type Content struct {
	pairing.Store
	read func(blob.Name) ([]byte, error)
	// pause keeps a running server from removing pieces until resume is called.
	pause func(context.Context) (resume func(), err error)
}

// InDirectory returns the content of a data directory.
func InDirectory(dir pairing.Directory) Content {
	pause := func(ctx context.Context) (func(), error) { return collector.Pause(ctx, dir.Data) }
	return Content{Store: dir, read: blob.At(dir.Storage, dir.Data).Read, pause: pause}
}

// InBucket returns the content of a cluster, which deletes no object before the catalog has let go of it.
func InBucket(pieces bucket.Pieces) Content {
	pause := func(context.Context) (func(), error) { return func() {}, nil }
	return Content{Store: pieces, read: pieces.Read, pause: pause}
}

// Check reads every piece, and has the catalog forget those that are damaged. Unless the loss is
// confirmed, it forgets nothing if that is most of them.
func Check(ctx context.Context, cat *catalog.Catalog, content Content, confirmed bool, found Found) (t Tally, err error) {
	var suspects []blob.Name
	err = cat.EachPiece(func(piece blob.Name, size int64) error {
		t.Pieces++
		t.Bytes += size
		_, err := content.read(piece)
		if errors.Is(err, blob.ErrDamaged) {
			suspects = append(suspects, piece)
			err = nil
		}
		return errors.Join(err, ctx.Err())
	})
	if err == nil && !confirmed {
		err = pairing.MostlyLost(content, int64(len(suspects)), t.Pieces)
	}
	if err != nil {
		return t, err
	}
	// The survey has settled how much is missing.
	cat.Paired = cat.Marked
	for _, piece := range suspects {
		damaged, err := forget(ctx, cat, content, piece, found)
		if err != nil {
			return t, err
		}
		if damaged {
			t.Damaged++
		}
	}
	return t, nil
}

// forget looks again first, since the server may just have freed the piece.
func forget(ctx context.Context, cat *catalog.Catalog, content Content, piece blob.Name, found Found) (damaged bool, err error) {
	resume, err := content.pause(ctx)
	if err != nil {
		return false, err
	}
	defer resume()
	casualties, damaged, err := scrub.Confirm(cat, content.read, piece, cat.Damaged)
	for _, hit := range casualties {
		found(piece.Site, hit)
	}
	return damaged, err
}
