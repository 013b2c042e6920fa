// Package relay is the neighbor's work: it takes one copy of each stream and feed,
// for as long as somebody watches, and fans it out. The copy comes from the site's
// agent or, if that uses another neighbor, from there.
package relay

import (
	"context"
	"log/slog"
	"sync"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/clients"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/internal/rulings"
	"github.com/fieldcast/fieldcast/protocol"
)

// Config describes a relay.
type Config struct {
	// Port is nil on a neighbor that carries feeds only.
	Port *rtc.Port
	// MaxViewers bounds the WHEP sessions.
	MaxViewers int
	ICE        ICEServers
	Limits     *clients.Limits
	// Dir holds the rulings.
	Dir string
	Log *slog.Logger
}

// Relay holds the sites that are live. It stores only the rulings: agents and home
// declare all else again when they reconnect.
type Relay struct {
	Config
	// ctx ends at Close. sessions counts what runs until then at the latest.
	ctx      context.Context
	cancel   context.CancelFunc
	sessions sync.WaitGroup

	// mu guards the fields below, and those of every site, source and taker.
	mu    sync.Mutex
	sites map[protocol.Site]*site
	// viewers counts the WHEP sessions, connected or not yet.
	viewers int
	// seats counts them by client.
	seats  map[clients.Key]int
	takers map[*taker]struct{}
	// others are all the neighbors that home has named. One that has left its
	// directory may only have lost home.
	others  map[protocol.Name]protocol.Neighbor
	dialer  channel.Dialer
	grant   protocol.Grant
	rulings *rulings.Book
}

// New returns an empty relay. Close it after use.
func New(config Config) *Relay {
	r := &Relay{Config: config, sites: map[protocol.Site]*site{}, seats: map[clients.Key]int{},
		takers: map[*taker]struct{}{}, others: map[protocol.Name]protocol.Neighbor{}}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

// Join says who this neighbor is to the others. Call it before any peer is served.
func (r *Relay) Join(dialer channel.Dialer, grant protocol.Grant, home protocol.Key) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dialer, r.grant, r.rulings = dialer, grant, rulings.New(home)
	return r.loadRulings()
}

// Close hangs up on all viewers. Call it when nothing else uses the relay any more.
func (r *Relay) Close() {
	r.cancel()
	r.mu.Lock()
	for _, s := range r.sites {
		s.own.Sources, s.told.Sources = nil, nil
		s.settle()
	}
	r.mu.Unlock()
	r.sessions.Wait()
}

// Counts returns how many sites are live in public, and how many viewers there are.
func (r *Relay) Counts() (sites, viewers int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sites {
		for _, source := range s.sources {
			if !source.Private {
				sites++
				break
			}
		}
	}
	return sites, r.viewers
}

// site returns a site, which may be new. The caller holds r.mu.
func (r *Relay) site(name protocol.Site) *site {
	if r.sites[name] == nil {
		r.sites[name] = &site{relay: r, name: name}
	}
	return r.sites[name]
}

// show is find for a viewer, to whom a private source is not live without a link for it.
func (r *Relay) show(name protocol.Site, resource protocol.Name, kind protocol.Kind, link protocol.Digest) (*source, error) {
	s, err := r.find(name, resource, kind)
	if s != nil && !s.Admits(link) {
		return nil, protocol.NotLive(name, resource)
	}
	if err != nil {
		return nil, err
	}
	return s, s.Paused(name)
}

// find returns a source of the given kind. The caller holds r.mu.
func (r *Relay) find(name protocol.Site, resource protocol.Name, kind protocol.Kind) (*source, error) {
	s := r.sites[name]
	if s == nil || s.sources[resource] == nil {
		return nil, protocol.NotLive(name, resource)
	}
	err := s.sources[resource].Expect(name, kind)
	if err == nil && kind == protocol.KindStream && r.Port == nil {
		err = protocol.Errorf(protocol.CodeUnsupported, "this neighbor server carries only feeds: start it with --rtc-listen")
	}
	return s.sources[resource], err
}
