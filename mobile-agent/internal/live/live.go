// Package live is the agent's side of the live path. It takes streams and feeds
// from local programs, declares them to a neighbor, and sends one copy of each
// for as long as somebody watches.
package live

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/feed"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/uplink"
	"github.com/fieldcast/fieldcast/protocol"
)

// opening is how long a new source is protected before anyone watches it. Reaching
// the neighbor takes a dozen round trips, and each would wait in the uploads' queue.
const opening = 5 * time.Second

// Config says who the agent is.
type Config struct {
	Dialer channel.Dialer
	Grant  protocol.Grant
	// Home is the key that signs the neighbors' grants.
	Home protocol.Key
	// Uplink is told what is sent, and has its probes carried.
	Uplink *uplink.Uplink
	// Account is charged for media. Dialer's network sees to the rest.
	Account budget.Account
	Log     *slog.Logger
}

// Status describes one stream or feed.
type Status struct {
	Name    protocol.Name `json:"name"`
	Kind    protocol.Kind `json:"kind"`
	Viewers int           `json:"viewers"`
	// Neighbor is empty while the agent is connected to none.
	Neighbor string `json:"neighbor"`
}

// Flow tells whether live resources get the throughput that they need. Both
// counts only grow. What is lost for good stays in their difference, so compare
// how they change over a while; receipts come every 200 ms.
type Flow struct {
	// Watched says that something is wanted on the uplink now.
	Watched bool
	// Produced counts the bytes that sources made while watched, and Delivered those
	// that the neighbor confirmed.
	Produced, Delivered int64
}

// Live holds an agent's streams and feeds.
type Live struct {
	config Config
	// ctx ends when Run does.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// publishers counts the sources that have not yet let go of what they hold.
	publishers sync.WaitGroup
	// changed wakes the session with the neighbor when sources come or go.
	changed chan struct{}

	mu        sync.Mutex
	sources   map[protocol.Name]*source
	neighbors []protocol.Neighbor
	// retry cuts short the wait between attempts to reach a neighbor.
	retry    context.CancelFunc
	neighbor protocol.Name
	watches  map[protocol.SourceID]*watch
	// produced leaves out the watches that still run.
	produced, delivered int64
}

// source is one publication. Its publisher stays connected whatever happens
// between agent and neighbor.
type source struct {
	protocol.Source
	ctx context.Context
	end context.CancelCauseFunc
	// opening is nil once that time is over. It is guarded by Live.mu.
	opening *time.Timer

	// A stream has these,
	stream   *rtc.Stream
	session  *rtc.Session
	secret   string
	received atomic.Int64
	// and a feed this.
	log *feed.Log
}

// New returns a Live without sources. It opens nothing until one is published.
func New(config Config) *Live {
	l := &Live{
		config: config, changed: make(chan struct{}, 1), retry: func() {},
		sources: map[protocol.Name]*source{}, watches: map[protocol.SourceID]*watch{},
	}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	return l
}

// Run keeps the agent connected to a neighbor whenever it has something live.
// When ctx ends it ends every source and returns nil.
func (l *Live) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		l.reach(ctx)
	}
	l.mu.Lock()
	l.cancel(protocol.Errorf(protocol.CodeBusy, "the agent is stopping: start it again"))
	l.mu.Unlock()
	l.publishers.Wait()
	return nil
}

// SetNeighbors takes home's directory. A neighbor in use is kept even if it has
// left the directory, since it may only have lost home.
func (l *Live) SetNeighbors(neighbors []protocol.Neighbor) {
	neighbors = slices.DeleteFunc(slices.Clone(neighbors), func(n protocol.Neighbor) bool {
		return n.Grant.Role != protocol.RoleNeighbor || n.Grant.Verify(l.config.Home) != nil
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	if !reflect.DeepEqual(neighbors, l.neighbors) {
		l.neighbors = neighbors
		l.retry()
	}
}

// Status lists the streams and feeds in order of name.
func (l *Live) Status() []Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	list := make([]Status, 0, len(l.sources))
	for _, s := range l.sources {
		status := Status{Name: s.Name, Kind: s.Kind, Neighbor: string(l.neighbor)}
		if w := l.watches[s.ID]; w != nil {
			status.Viewers = w.viewers
		}
		list = append(list, status)
	}
	slices.SortFunc(list, func(a, b Status) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// Flow returns the counts as they stand.
func (l *Live) Flow() Flow {
	l.mu.Lock()
	defer l.mu.Unlock()
	flow := Flow{Watched: len(l.watches) > 0, Produced: l.produced, Delivered: l.delivered}
	for _, w := range l.watches {
		flow.Produced += w.produced()
	}
	return flow
}

// publish adds s, whose publisher must then call withdraw. It takes the name from
// an earlier publisher, which may well have crashed without a word.
func (l *Live) publish(s *source) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	earlier := l.sources[s.Name]
	switch {
	case l.ctx.Err() != nil:
		return context.Cause(l.ctx)
	case earlier != nil:
		earlier.end(protocol.Errorf(protocol.CodeReplaced, "another publisher has taken the name %s: give each a name of its own", s.Name))
	case len(l.sources) == protocol.MaxSources:
		return protocol.Errorf(protocol.CodeBusy, "a site has at most %d streams and feeds: end one first", protocol.MaxSources)
	}
	s.ID = protocol.SourceID(rand.Text()[:10])
	s.ctx, s.end = context.WithCancelCause(l.ctx)
	l.sources[s.Name] = s
	l.publishers.Add(1)
	if len(l.neighbors) > 0 {
		s.opening = time.AfterFunc(opening, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			s.opening = nil
			l.protect()
		})
	}
	l.protect()
	l.retry()
	wake(l.changed)
	l.config.Log.Info("live", "name", s.Name, "kind", s.Kind)
	return nil
}

func (l *Live) withdraw(s *source, cause error) {
	defer l.publishers.Done()
	l.mu.Lock()
	defer l.mu.Unlock()
	s.end(cause)
	if l.sources[s.Name] == s {
		delete(l.sources, s.Name)
		wake(l.changed)
	}
	if s.opening != nil {
		s.opening.Stop()
	}
	l.protect()
	l.config.Log.Info("no longer live", "name", s.Name, "cause", context.Cause(s.ctx))
}

// protect tells the uplink whether anything live needs room. The caller holds l.mu.
func (l *Live) protect() {
	live := len(l.watches) > 0
	for _, s := range l.sources {
		live = live || s.opening != nil
	}
	l.config.Uplink.SetLive(live)
}

func wake(sleeper chan<- struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}
