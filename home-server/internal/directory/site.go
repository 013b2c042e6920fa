package directory

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/claim"
	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/protocol"
)

// site is one that some neighbor claims to carry. Directory.mu guards it.
type site struct {
	*Directory
	name   protocol.Site
	claims map[protocol.Name]*declaration
	// live is the claim that holds. carrier is its neighbor, or nil if that has gone.
	live    protocol.Live
	carrier *neighbor
	// moved is signalled when either changes.
	moved  wakeup.Change
	relays map[protocol.SourceID]*relay
}

type declaration struct {
	protocol.Live
	from  *neighbor
	order int64
	// grace runs once the neighbor has gone.
	grace *time.Timer
}

// declare takes a neighbor's word about a site. The caller holds d.mu.
func (d *Directory) declare(n *neighbor, live protocol.Live) {
	s := d.sites[live.Site]
	if s == nil && len(live.Sources) == 0 {
		return
	}
	if s == nil {
		s = &site{Directory: d, name: live.Site, claims: map[protocol.Name]*declaration{},
			relays: map[protocol.SourceID]*relay{}}
		d.sites[live.Site] = s
	}
	s.drop(n.name())
	if live.Via = n.name(); len(live.Sources) > 0 {
		d.declarations++
		s.claims[live.Via] = &declaration{Live: live, from: n, order: d.declarations}
	}
	s.settle()
}

func (s *site) drop(name protocol.Name) {
	if c := s.claims[name]; c != nil && c.grace != nil {
		c.grace.Stop()
	}
	delete(s.claims, name)
}

// lose keeps the claim of a neighbor that has gone for a while, so that readers of
// its feeds go on when the agent has found another.
func (s *site) lose(n *neighbor) {
	c := s.claims[n.name()]
	if c == nil || c.from != n {
		return
	}
	c.from, c.Away = nil, true
	c.grace = time.AfterFunc(claim.Grace, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.claims[n.name()] == c {
			s.drop(n.name())
			s.settle()
		}
	})
	s.settle()
}

// settle picks the claim that holds, and tells all neighbors if that is news.
func (s *site) settle() {
	best := &declaration{Live: protocol.Live{Site: s.name, Epoch: s.live.Epoch, Turn: s.live.Turn, Sources: []protocol.Source{}}}
	for _, c := range s.claims {
		if best.order == 0 || cmp.Or(claim.Compare(c.Live, best.Live), cmp.Compare(c.order, best.order)) > 0 {
			best = c
		}
	}
	// An agent that has moved on does not come back by going away, or by ending.
	for name, c := range s.claims {
		if !best.Away && claim.Later(best.Live, c.Live) {
			s.drop(name)
		}
	}
	if best.from == s.carrier && reflect.DeepEqual(best.Live, s.live) {
		return
	}
	before := s.carrier
	s.live, s.carrier = best.Live, best.from
	// Readers of a feed that is held ask again, and so hear why.
	for id, r := range s.relays {
		if i := slices.IndexFunc(s.live.Sources, func(source protocol.Source) bool { return source.ID == id && source.Held == nil }); i < 0 {
			r.log.Close()
			delete(s.relays, id)
		} else if r.expel(s.live.Sources[i]); s.carrier != before {
			r.log.Pause()
		}
	}
	for _, n := range s.neighbors {
		n.note(s, n == before || n == s.carrier)
	}
	s.Moved.Wake()
	if s.moved.Signal(); len(s.claims) == 0 {
		delete(s.sites, s.name)
	}
}
