// Package collector frees the content that no version needs, while home runs.
//
// The catalog forgets a content before its pieces go. It keeps what a reader or a
// transfer has pinned, and the store keeps what is on its way into the catalog.
package collector

import (
	"context"
	"log/slog"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/backoff"
)

const (
	// grace is how long replaced content stays. It covers the moment between looking
	// a content up and pinning it, and a file that is moved away and back.
	grace = 20 * time.Second
	every = 5 * time.Second
)

// Collector needs all its fields.
type Collector struct {
	Catalog *catalog.Catalog
	Blobs   *blob.Store
	Log     *slog.Logger
}

// Run collects until ctx ends. It begins with the pieces that a crash kept out of the catalog.
func (c Collector) Run(ctx context.Context) {
	for step := c.orphans; ; step = c.collect {
		if backoff.Sleep(ctx, every); ctx.Err() != nil {
			return
		}
		if err := step(ctx); err != nil && ctx.Err() == nil {
			c.Log.Error("cannot free unused content", "error", err)
		}
	}
}

func (c Collector) orphans(ctx context.Context) error {
	return c.Blobs.Walk(func(piece blob.Name) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if used, err := c.Catalog.Uses(piece); used || err != nil {
			return err
		}
		return c.release(piece)
	})
}

func (c Collector) collect(ctx context.Context) (err error) {
	for more := true; more && ctx.Err() == nil; {
		if more, err = c.Catalog.Forget(time.Now().Add(-grace)); err != nil {
			return err
		}
	}
	for ctx.Err() == nil {
		pieces, err := c.Catalog.Loose()
		if err != nil || len(pieces) == 0 {
			return err
		}
		if err := c.release(pieces...); err != nil {
			return err
		}
	}
	return nil
}

func (c Collector) release(pieces ...blob.Name) error {
	return c.Blobs.Sweep(func(remove func(blob.Name) error) error { return c.Catalog.Release(pieces, remove) })
}
