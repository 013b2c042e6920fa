// Package scrub deals with damaged pieces while a server runs: those that reads have met, and those
// that it finds by reading all content slowly. The catalog forgets a damaged piece, as after
// `home-server check`, so that the agent or the mesh sends it again.
package scrub

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/outage"
	"github.com/fieldcast/fieldcast/internal/backoff"
)

const (
	// mostSuspects wait to be examined. The next read reports any that was left out.
	mostSuspects = 64
	// doubtPause follows a suspect that could not be judged, so that readers cannot keep a failing store busy.
	doubtPause = time.Second
)

// Config is what a Scrubber works on.
type Config struct {
	Catalog *catalog.Catalog
	Blobs   *blob.Store
	// Remote says that the pieces lie in a bucket, from which reading may cost money.
	Remote bool
	Log    *slog.Logger
}

// Scrubber is safe for concurrent use.
type Scrubber struct {
	Config
	suspects chan blob.Name
	// queued is the set of the pieces in suspects.
	queued    sync.Map
	complaint rate.Sometimes

	bytes, damaged, unreadable, finished atomic.Int64
}

// New returns a scrubber, which does nothing until it is run.
func New(config Config) *Scrubber {
	return &Scrubber{Config: config, suspects: make(chan blob.Name, mostSuspects), complaint: rate.Sometimes{Interval: time.Minute}}
}

// Figures count what a process has done since it started.
type Figures struct {
	Bytes, Damaged, Unreadable int64
	// Finished is when any process last ended a pass, in seconds since 1970, or 0.
	Finished int64
}

// Figures returns the counts so far.
func (s *Scrubber) Figures() Figures {
	return Figures{Bytes: s.bytes.Load(), Damaged: s.damaged.Load(), Unreadable: s.unreadable.Load(), Finished: s.finished.Load()}
}

// Suspect has a piece examined soon. It never waits.
func (s *Scrubber) Suspect(piece blob.Name) {
	if _, known := s.queued.LoadOrStore(piece, nil); known {
		return
	}
	select {
	case s.suspects <- piece:
	default:
		s.queued.Delete(piece)
	}
}

// Run examines suspects and scrubs until ctx ends.
func (s *Scrubber) Run(ctx context.Context) {
	var passes sync.WaitGroup
	defer passes.Wait()
	passes.Go(func() { s.runPasses(ctx) })
	for {
		select {
		case piece := <-s.suspects:
			s.queued.Delete(piece)
			if _, err := s.examine(piece); err != nil {
				s.leave(piece, err)
				backoff.Sleep(ctx, doubtPause)
			}
		case <-ctx.Done():
			return
		}
	}
}

// examine forgets a piece if it is damaged beyond doubt.
func (s *Scrubber) examine(piece blob.Name) (damaged bool, err error) {
	var casualties []catalog.Casualty
	// During a sweep, no piece is removed and no sound copy takes this one's place.
	err = s.Blobs.Sweep(func(func(blob.Name) error) (err error) {
		casualties, damaged, err = Confirm(s.Catalog, s.readWithDoubt, piece, s.Catalog.FoundDamaged)
		return err
	})
	if !damaged {
		return false, err
	}
	s.damaged.Add(1)
	s.Log.Error("a piece is damaged, and has been discarded: check the disk", "site", piece.Site, "piece", piece.Digest)
	for _, c := range casualties {
		s.Log.Warn(fate(c), "site", piece.Site, "path", c.Path)
	}
	return true, nil
}

func fate(c catalog.Casualty) string {
	switch {
	case c.Owed:
		return "a damaged file is not served until it has been sent again, or `home-server check --repair-from BACKUP` has mended it"
	case c.Kept:
		return "an earlier version of a file is lost"
	}
	return "a damaged file is not served until it is published again, or a mirror sends it"
}

// leave reports a piece that could not be read, and of which that proves nothing.
func (s *Scrubber) leave(piece blob.Name, cause error) {
	if errors.Is(cause, outage.ErrAway) {
		return
	}
	s.unreadable.Add(1)
	s.complaint.Do(func() {
		s.Log.Error("cannot read a piece, and has discarded nothing", "site", piece.Site, "piece", piece.Digest, "error", cause)
	})
}
