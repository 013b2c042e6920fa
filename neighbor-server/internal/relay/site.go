package relay

import (
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/claim"
	"github.com/fieldcast/fieldcast/protocol"
)

// site outlasts its agent's sessions, to remember the epoch. Its methods need Relay.mu.
type site struct {
	relay  *Relay
	name   protocol.Site
	agent  *agent
	camera *camera
	// own is what the agent has declared here, and told what is known to be carried
	// by another neighbor. live is the one of them that holds.
	own, told, live protocol.Live
	sources         map[protocol.Name]*source
	// upstream takes the copy from that other neighbor, while something is wanted.
	upstream *upstream
	// grace runs while the site is away.
	grace *time.Timer
}

// carried reports whether the copy comes from the agent.
func (s *site) carried() bool { return s.live.Via == "" }

// away reports whether the copy has been cut off, here or before it.
func (s *site) away() bool { return s.live.Away || s.upstream != nil && s.upstream.failing }

// declare takes the word of the site's agent.
func (s *site) declare(live protocol.Live) {
	if live.Site, live.Epoch, live.Away = s.name, s.own.Epoch, false; s.relay.bars(s.name, live) {
		live.Sources = nil
	}
	for i, source := range live.Sources {
		if source.Held != nil {
			live.Sources[i].Held = source.Held.Dated(time.Now())
		}
	}
	if s.own = live; live.Via != "" {
		s.own.Sources, s.own.Via = nil, ""
		if !claim.Later(s.told, live) {
			s.hear(live)
		}
	} else if claim.Later(live, s.told) {
		s.told.Sources = nil
	}
	s.settle()
}

// hear takes word of where the site is carried.
func (s *site) hear(live protocol.Live) {
	if s.told = live; live.Via == s.relay.grant.Name || live.Via == "" || s.relay.bars(s.name, live) {
		s.told.Sources = nil
	}
	if len(s.told.Sources) > 0 && !live.Away && claim.Later(live, s.own) {
		s.own.Sources = nil
	}
	s.settle()
}

// settle brings the sources in line with what has been said, and passes that on.
// Viewers of a source that is still there are not disturbed, unless it is held: then
// they are let go, so that they ask again and hear why.
func (s *site) settle() {
	wasVia := s.live.Via
	if s.live = s.own; len(s.told.Sources) > 0 && claim.Compare(s.told, s.own) > 0 {
		s.live = s.told
	}
	earlier := s.sources
	s.sources = map[protocol.Name]*source{}
	for _, d := range s.live.Sources {
		if kept := earlier[d.Name]; kept != nil && kept.ID == d.ID && (kept.Held != nil || d.Held == nil) {
			s.sources[d.Name] = kept
			delete(earlier, d.Name)
			kept.Links, kept.Held = d.Links, d.Held
			if kept.log != nil && s.live.Via != wasVia {
				kept.log.Pause()
			}
		} else if d.Kind == protocol.KindStream || d.Kind == protocol.KindFeed {
			s.sources[d.Name] = newSource(s, d)
		}
	}
	for _, gone := range earlier {
		gone.withdraw()
	}
	for _, src := range s.sources {
		src.expel()
	}
	s.audienceChanged()
	for t := range s.relay.takers {
		t.note(s)
	}
}

// audienceChanged tells whoever sends the copy.
func (s *site) audienceChanged() {
	if s.agent != nil {
		s.agent.changed.Wake()
	}
	wanted := false
	for _, src := range s.sources {
		wanted = wanted || src.wanted
	}
	if u := s.upstream; u != nil && (!wanted || u.via != s.live.Via) {
		u.stop()
		s.upstream = nil
	}
	if s.upstream == nil && wanted && !s.carried() {
		s.upstream = s.follow()
	}
	if s.upstream != nil {
		s.upstream.changed.Wake()
	}
	s.timeAbsence()
}

// timeAbsence ends the sources when the site has been away for too long.
func (s *site) timeAbsence() {
	away := len(s.sources) > 0 && s.away()
	if s.grace != nil && !away {
		s.grace.Stop()
		s.grace = nil
	}
	if s.grace != nil || !away {
		return
	}
	var grace *time.Timer
	grace = time.AfterFunc(claim.Grace, func() {
		s.relay.mu.Lock()
		defer s.relay.mu.Unlock()
		if s.grace != grace {
			return
		}
		// A neighbor that is only out of reach is tried again for the next viewer.
		for _, live := range []*protocol.Live{&s.own, &s.told} {
			if live.Away {
				live.Sources = stillHeld(live.Sources)
			}
		}
		for _, src := range s.sources {
			src.withdraw()
		}
		s.sources, s.grace = nil, nil
		s.settle()
	})
	s.grace = grace
}

// stillHeld returns the sources whose hold has yet to end. Their agent may have hung up to save its budget.
func stillHeld(sources []protocol.Source) []protocol.Source {
	return slices.DeleteFunc(slices.Clone(sources), func(s protocol.Source) bool {
		return s.Held == nil || s.Held.Until < time.Now().Unix()
	})
}

// byID returns the source with the given id, or nil.
func (s *site) byID(id protocol.SourceID) *source {
	for _, src := range s.sources {
		if src.ID == id {
			return src
		}
	}
	return nil
}
