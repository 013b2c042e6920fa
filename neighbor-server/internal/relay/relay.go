// Package relay is the neighbor's work: it takes one copy of each stream and feed
// from an agent, for as long as somebody watches, and fans it out.
package relay

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/feed"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/protocol"
)

// linger keeps a source flowing after its last viewer has left, so that reloading
// a page does not start the uplink over.
const linger = 3 * time.Second

// Relay holds the sites whose agents are connected. It stores nothing: they
// declare everything again when they reconnect.
type Relay struct {
	// port is nil on a neighbor that carries feeds only.
	port       *rtc.Port
	maxViewers int
	log        *slog.Logger
	// sessions counts the WebRTC sessions that run.
	sessions sync.WaitGroup

	// mu guards the fields below, and those of every site and source.
	mu    sync.Mutex
	sites map[protocol.Site]*site
	// viewers counts the WHEP sessions, connected or not yet.
	viewers int
	// untold are the sites that have changed since home was told; wakeHome says that
	// there are some.
	untold   map[protocol.Site]bool
	wakeHome chan struct{}
}

// site outlasts its agent's sessions, to remember the epoch.
type site struct {
	name    protocol.Site
	epoch   protocol.Epoch
	agent   *agent
	sources map[protocol.Name]*source
}

type source struct {
	protocol.Source
	site *site
	// ctx ends when the source is withdrawn.
	ctx context.Context
	end context.CancelFunc
	// audience counts viewers here and readers at home. wanted stays true for a
	// while after it has fallen to 0, until idle fires.
	audience int
	wanted   bool
	idle     *time.Timer

	// A stream has these,
	stream     *rtc.Stream
	viewers    map[string]*viewer
	stopIngest context.CancelFunc
	// and a feed this.
	log *feed.Log
}

// New returns an empty relay that takes at most maxViewers WHEP sessions on port.
func New(port *rtc.Port, maxViewers int, log *slog.Logger) *Relay {
	return &Relay{
		port: port, maxViewers: maxViewers, log: log,
		sites: map[protocol.Site]*site{}, untold: map[protocol.Site]bool{}, wakeHome: make(chan struct{}, 1),
	}
}

// Wait returns when all WebRTC sessions have ended, as they do with their agents'
// control channels. Call it when nothing else uses the relay any more.
func (r *Relay) Wait() { r.sessions.Wait() }

// declare makes the site's sources those of declared. Viewers of one that is
// still there are not disturbed. The caller holds r.mu.
func (r *Relay) declare(s *site, declared []protocol.Source) {
	earlier := s.sources
	s.sources = map[protocol.Name]*source{}
	for _, d := range declared {
		if kept := earlier[d.Name]; kept != nil && kept.ID == d.ID {
			s.sources[d.Name] = kept
			delete(earlier, d.Name)
		} else if d.Kind == protocol.KindStream || d.Kind == protocol.KindFeed {
			s.sources[d.Name] = newSource(s, d)
		}
	}
	for _, gone := range earlier {
		gone.end()
		if gone.idle != nil {
			gone.idle.Stop()
		}
		if gone.log != nil {
			gone.log.Close()
		}
	}
	s.audienceChanged()
	r.untold[s.name] = true
	wake(r.wakeHome)
}

func newSource(s *site, declared protocol.Source) *source {
	src := &source{Source: declared, site: s, stopIngest: func() {}}
	src.ctx, src.end = context.WithCancel(context.Background())
	if declared.Kind == protocol.KindStream {
		src.stream, src.viewers = rtc.NewStream(declared.Tracks), map[string]*viewer{}
	} else {
		src.log, src.Tracks = feed.NewLog(), nil
	}
	return src
}

// find returns a source of the given kind. The caller holds r.mu.
func (r *Relay) find(name protocol.Site, resource protocol.Name, kind protocol.Kind) (*source, error) {
	if s := r.sites[name]; s != nil && s.sources[resource] != nil {
		return s.sources[resource], s.sources[resource].Expect(name, kind)
	}
	return nil, protocol.NotLive(name, resource)
}

// feed returns the site's feed with the given id, or nil. The caller holds Relay.mu.
func (s *site) feed(id protocol.SourceID) *source {
	for _, src := range s.sources {
		if src.ID == id && src.Kind == protocol.KindFeed {
			return src
		}
	}
	return nil
}

// count adds to the audience of s. The caller holds r.mu.
func (r *Relay) count(s *source, viewers int) {
	if viewers == 0 || s.ctx.Err() != nil {
		return
	}
	s.audience, s.wanted = s.audience+viewers, true
	s.site.audienceChanged()
	if s.idle != nil {
		s.idle.Stop()
		s.idle = nil
	}
	if s.audience > 0 {
		return
	}
	var idle *time.Timer
	idle = time.AfterFunc(linger, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if s.idle == idle && s.ctx.Err() == nil {
			s.rest()
		}
	})
	s.idle = idle
}

// rest stops the flow from the agent, which then hangs up its media connection.
func (s *source) rest() {
	s.wanted = false
	s.site.audienceChanged()
	if s.log != nil {
		s.log = feed.NewLog() // By the next reader's time these would not be the last lines.
	}
}

func (s *site) audienceChanged() {
	if s.agent != nil {
		wake(s.agent.wake)
	}
}

func wake(sleeper chan<- struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}
