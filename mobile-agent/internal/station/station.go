// Package station keeps the streams and feeds of the agent's settings live, with nobody there to restart them.
package station

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/live"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/source"
	"github.com/fieldcast/fieldcast/protocol"
)

// reconsiderAfter is how long a stream's input may fail before it is looked at anew: it may have come back with other tracks.
const reconsiderAfter = time.Minute

// Station is safe for concurrent use.
type Station struct {
	Settings
	Live *live.Live
	Log  *slog.Logger

	mu     sync.Mutex
	faults map[protocol.Name]string
}

// Run returns when ctx has ended, and all that it has started.
func (s *Station) Run(ctx context.Context) {
	if !s.loaded {
		return
	}
	requests := s.requests()
	s.declare(ctx, requests)
	var workers sync.WaitGroup
	defer workers.Wait()
	for name, stream := range s.Streams {
		workers.Go(func() { s.keep(ctx, name, func() error { return s.stream(ctx, name, stream, requests[name]) }) })
	}
	for name, feed := range s.Feeds {
		workers.Go(func() { s.keep(ctx, name, func() error { return s.feed(ctx, name, feed, requests[name]) }) })
	}
}

// declare returns once the state has the settings, or ctx has ended.
func (s *Station) declare(ctx context.Context, requests map[protocol.Name]live.Request) {
	trying, done := context.WithCancel(ctx)
	defer done()
	backoff.Forever(trying, rand.Reader, func() bool {
		err := s.Live.Declare(requests, s.saved)
		s.fault(FileName, err)
		if err == nil {
			done()
		}
		return false
	})
}

// keep leaves a name to somebody who has taken it, for as long as they use it.
func (s *Station) keep(ctx context.Context, name protocol.Name, run func() error) {
	backoff.Forever(ctx, rand.Reader, func() bool {
		if s.Live.Has(name) {
			s.fault(name, nil)
			return false
		}
		if err := run(); ctx.Err() == nil && s.fault(name, err) {
			s.Log.Warn("not live; trying again", "name", name, "cause", err)
		}
		return true
	})
}

// fault records what is wrong with a source, or nil, and reports whether that is news.
func (s *Station) fault(name protocol.Name, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.faults[name]
	if s.faults == nil {
		s.faults = map[protocol.Name]string{}
	}
	if delete(s.faults, name); err != nil {
		s.faults[name] = string(name) + ": " + strings.ReplaceAll(err.Error(), "--input", "its input in "+FileName)
	}
	return s.faults[name] != before
}

// Faults says which sources do not work, and why.
func (s *Station) Faults() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Values(s.faults))
}

func (s *Station) stream(ctx context.Context, name protocol.Name, c Stream, request live.Request) error {
	plan, err := source.Prepare(ctx, source.Settings{Input: c.Input, Bitrate: int64(c.Bitrate.Rate), Loop: c.Loop, Copy: c.Copy}, s.Log.With("name", name))
	if err != nil {
		return err
	}
	s.fault(name, nil)
	return s.Live.Publish(ctx, protocol.Source{Name: name, Kind: protocol.KindStream, Tracks: plan.Tracks}, request,
		func(ctx context.Context, own live.Own) error {
			return plan.Run(ctx, source.Sink{Stream: own.Stream, Received: own.Received, Wanted: own.Wanted, Patience: reconsiderAfter,
				Fault: func(err error) { s.fault(name, err) }})
		})
}

func (s *Station) feed(ctx context.Context, name protocol.Name, c Feed, request live.Request) error {
	return s.Live.Publish(ctx, protocol.Source{Name: name, Kind: protocol.KindFeed}, request, func(ctx context.Context, own live.Own) error {
		private, err := privateTail(own.State, name, c.File, own.Private)
		if err != nil {
			return err
		}
		lines := follow(ctx, c.File, private, func(err error) {
			if s.fault(name, err) && err != nil {
				s.Log.Warn("the feed waits for its file", "name", name, "cause", err)
			}
		})
		defer lines.close()
		return own.Log.Fill(lines)
	})
}
