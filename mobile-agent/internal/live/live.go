// Package live is the agent's side of the live path. It takes streams and feeds
// from local programs, declares them to the nearest neighbor, and sends one copy of
// each for as long as somebody watches.
//
// One goroutine steers: it looks at all that has happened, and starts and stops the
// dials, sessions and media connections that run beside it. It never waits for them.
package live

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/feed"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/internal/rulings"
	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/record"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/throttle"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/uplink"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// opening is how long a new source is protected before anyone watches it. Reaching
	// the neighbor takes a dozen round trips, and each would wait in the uploads' queue.
	opening = 5 * time.Second
	// tick is how often the steering goroutine looks, while there is a source.
	tick = 100 * time.Millisecond
)

// Config says who the agent is.
type Config struct {
	Dialer channel.Dialer
	Grant  protocol.Grant
	// Home is the key that signs the neighbors' grants.
	Home protocol.Key
	// Uplink is told what is sent, and has its probes carried.
	Uplink *uplink.Uplink
	// Video is charged for media. Dialer's network charges Feeds for the rest.
	Video, Feeds budget.Account
	// Links returns those that admit to a name.
	Links func(protocol.Name) []protocol.Digest
	// State remembers what people have decided about each name.
	State *state.State
	Shelf *record.Shelf
	Log   *slog.Logger
}

// Live holds an agent's streams and feeds.
type Live struct {
	config Config
	// ctx ends when Run does.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// workers counts the publishers, and all that the steering goroutine starts.
	workers sync.WaitGroup
	changed wakeup.Call
	rulings *rulings.Book

	// naming is held from a decision about a name until that has taken effect. It is taken before mu,
	// which is never held while the state is written.
	naming sync.Mutex

	mu        sync.Mutex
	sources   map[protocol.Name]*source
	neighbors []protocol.Neighbor
	contacts  map[protocol.Name]*contact
	choice
	watches map[protocol.SourceID]*watch
	advice  throttle.Advice
	holds   holds
	// produced leaves out the watches that still run.
	produced, delivered int64
}

// source is one publication. Its publisher stays connected whatever happens
// between agent and neighbor.
type source struct {
	protocol.Source
	request Request
	ctx     context.Context
	end     context.CancelCauseFunc
	// protected is when its opening is over, and warnings are those about its encoder
	// so far. Live.mu guards them.
	protected time.Time
	warnings  []string
	// So does it these. recording, unless nil, ends the recorder, which closes recorded; unwritten is why
	// that cannot write. nearby counts the viewers on the local network.
	recording context.CancelFunc
	recorded  chan struct{}
	unwritten error
	nearby    int
	progress  progress

	// A stream has these,
	stream   *rtc.Stream
	session  *rtc.Session
	secret   string
	received atomic.Int64
	// and a feed this.
	log *feed.Log
}

func (s *source) hasVideo() bool { return s.stream != nil && s.stream.HasVideo() }

func (s *source) produced() int64 {
	if s.log != nil {
		return s.log.Added()
	}
	return s.received.Load()
}

// New returns a Live without sources. It opens nothing until one is published.
func New(config Config) *Live {
	l := &Live{config: config, changed: wakeup.New(), rulings: rulings.New(config.Home),
		sources: map[protocol.Name]*source{}, contacts: map[protocol.Name]*contact{}, watches: map[protocol.SourceID]*watch{}}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	return l
}

// Run keeps the agent connected to a neighbor whenever it has something live.
// When ctx ends it ends every source and returns nil.
func (l *Live) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		var next <-chan time.Time
		if l.steer(time.Now()) {
			next = time.After(tick)
		}
		select {
		case <-next:
		case <-l.changed:
		case <-ctx.Done():
		}
	}
	l.mu.Lock()
	l.cancel(protocol.Errorf(protocol.CodeBusy, "the agent is stopping: start it again"))
	l.rest(errDone)
	l.mu.Unlock()
	l.workers.Wait()
	return nil
}

// steer reports whether anything is live.
func (l *Live) steer(now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.sources) == 0 {
		l.rest(errDone)
		return false
	}
	for _, s := range l.sources {
		s.progress.observe(now, s.produced(), s.recording != nil)
		l.warn(s)
	}
	if !l.keepHolds(now) {
		l.rest(errHeld)
		return true
	}
	l.keepContacts(now)
	l.choose(now)
	l.keepWatches(now)
	l.advise(now)
	protect := len(l.watches) > 0
	for _, s := range l.sources {
		protect = protect || now.Before(s.protected)
	}
	l.config.Uplink.SetLive(protect)
	return true
}

// rest lets go of all neighbors. Unless cause is errDone, the carrier remembers the sources.
func (l *Live) rest(cause error) {
	for _, w := range l.watches {
		l.unwatch(w)
	}
	for _, c := range l.contacts {
		c.drop(cause)
	}
	clear(l.contacts)
	l.choice, l.advice = choice{turn: l.turn}, throttle.Advice{}
	l.config.Uplink.SetLive(false)
}

// warn tells the publisher, once, of each setting that its encoder has wrong.
func (l *Live) warn(s *source) {
	if s.stream == nil {
		return
	}
	for _, warning := range s.stream.Warnings() {
		if !slices.Contains(s.warnings, warning) {
			s.warnings = append(s.warnings, warning)
			l.config.Log.Warn(warning, "name", s.Name)
		}
	}
}

// update makes a change under l.mu, and has the steering goroutine look at it.
func (l *Live) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Wake()
}

// SetNeighbors takes home's directory.
func (l *Live) SetNeighbors(neighbors []protocol.Neighbor) {
	neighbors = slices.DeleteFunc(slices.Clone(neighbors), func(n protocol.Neighbor) bool {
		return n.Grant.Role != protocol.RoleNeighbor || n.Grant.Verify(l.config.Home) != nil
	})
	l.update(func() { l.neighbors = neighbors })
}

// Obey takes home's rulings, so that a neighbor that is barred is sent nothing more.
func (l *Live) Obey(m *protocol.Rulings) { l.update(func() { l.rulings.Take(m.Rulings) }) }
