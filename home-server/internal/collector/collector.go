// Package collector frees the content that no version needs, while home runs.
//
// The catalog forgets a content before its pieces go. It keeps what a reader or a
// transfer has pinned, and the store keeps what is on its way into the catalog.
package collector

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/outage"
	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// grace is the least time that replaced content stays, unless its room is needed. It
	// covers the moment between looking a content up and pinning it.
	grace = 20 * time.Second
	every = 5 * time.Second
)

// Collector needs all its fields.
type Collector struct {
	Catalog *catalog.Catalog
	Blobs   *blob.Store
	// Dir is the data directory, and Keep how long replaced versions stay.
	Dir  string
	Keep time.Duration
	Log  *slog.Logger
}

func lock(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "collector.lock")) }

// Pause keeps every piece in a data directory there until resume is called, or the process ends.
func Pause(ctx context.Context, dir string) (resume func(), err error) {
	l := lock(dir)
	_, err = l.TryLockContext(ctx, 20*time.Millisecond)
	return func() { _ = l.Close() }, err
}

// unpaused runs step unless the collector is paused.
func (c Collector) unpaused(step func() error) error {
	l := lock(c.Dir)
	defer l.Close()
	if free, err := l.TryRLock(); !free {
		return err
	}
	return step()
}

// Run collects until ctx ends. It begins with the pieces that a crash kept out of the catalog.
func (c Collector) Run(ctx context.Context) {
	for step := c.orphans; ; step = c.collect {
		if backoff.Sleep(ctx, every); ctx.Err() != nil {
			return
		}
		if err := c.unpaused(func() error { return step(ctx) }); err != nil && ctx.Err() == nil && !errors.Is(err, outage.ErrAway) {
			c.Log.Error("cannot free unused content", "error", err)
		}
	}
}

// orphans removes the pieces that the catalog does not name, unless they are to be spared.
func (c Collector) orphans(ctx context.Context) error {
	if spared, err := c.Catalog.SparesUnknown(); spared || err != nil {
		return err
	}
	// A damaged index could deny a piece that is in use.
	checkCatalog := sync.OnceValue(c.Catalog.Sound)
	return c.Blobs.Walk(func(piece blob.Name) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if used, err := c.Catalog.Uses(piece); used || err != nil {
			return err
		}
		if err := checkCatalog(); err != nil {
			return err
		}
		return c.release(piece)
	})
}

func (c Collector) collect(ctx context.Context) error {
	if err := c.Catalog.Expire(time.Now().Add(-max(c.Keep, grace))); err != nil {
		return err
	}
	if err := c.free(ctx, time.Now().Add(-grace)); err != nil {
		return err
	}
	sites, err := c.Catalog.OverQuota()
	for _, site := range sites {
		err = errors.Join(err, c.evict(ctx, site, func() (int64, error) {
			u, err := c.Catalog.Usage(site)
			return u.Used - cmp.Or(u.Quota, u.Used), err
		}))
	}
	return err
}

// MakeRoom frees what is of no use, and then a site's oldest kept versions, until lacking
// returns no more bytes. It spares those versions if all of them would not do.
func (c Collector) MakeRoom(ctx context.Context, site protocol.Site, lacking func() (int64, error)) error {
	return c.unpaused(func() error {
		if err := c.free(ctx, catalog.Evicted); err != nil {
			return err
		}
		bytes, err := lacking()
		kept, failure := c.Catalog.Kept(site)
		if err = errors.Join(err, failure); err != nil || bytes > kept {
			return err
		}
		return c.evict(ctx, site, lacking)
	})
}

func (c Collector) evict(ctx context.Context, site protocol.Site, lacking func() (int64, error)) error {
	for ctx.Err() == nil {
		bytes, err := lacking()
		if err != nil || bytes <= 0 {
			return err
		}
		if evicted, err := c.Catalog.Evict(site, bytes); err != nil || !evicted {
			return err
		}
		if err := c.free(ctx, catalog.Evicted); err != nil {
			return err
		}
	}
	return nil
}

// free removes what was retired before a time, and all loose pieces.
func (c Collector) free(ctx context.Context, before time.Time) (err error) {
	for more := true; more && ctx.Err() == nil; {
		if more, err = c.Catalog.Forget(before); err != nil {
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

// release is the only way that the collector removes a piece.
func (c Collector) release(pieces ...blob.Name) error {
	if err := c.Catalog.Marked(); err != nil {
		return err
	}
	return c.Blobs.Sweep(func(remove func(blob.Name) error) error { return c.Catalog.Release(pieces, remove) })
}
