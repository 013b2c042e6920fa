package live

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/nearest"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// The first neighbor to answer waits this long for others, or fullWait if it has no room.
	fairWait, fullWait = 200 * time.Millisecond, 2 * time.Second
	// dwell is the least time between two moves for nearness.
	dwell = 10 * time.Second
	// carryOver is how long sources stay wanted after their carrier is lost or left,
	// which gives their viewers time to show up at the next.
	carryOver = 5 * time.Second
	// complainAfter is how long a new agent may take to hear from home, and any agent
	// to find a neighbor, before it is worth saying that there is none.
	complainAfter = 3 * time.Second
)

var errNoNeighbor = errors.New("home lists no neighbor server: check that home is reachable, and that a neighbor runs and has joined it")

// choice is which neighbor carries the site. Live.mu guards it.
type choice struct {
	carrier *session
	// chosen is the name of the carrier, or of the last one.
	chosen protocol.Name
	turn   int64
	// lost is since when there is no healthy carrier, or zero, and found is since when
	// there has been another that would do.
	lost, found time.Time
	moved       time.Time
	carryUntil  time.Time
	complained  bool
}

// choose takes a carrier, or a better one, and keeps it told of the sources.
func (l *Live) choose(now time.Time) {
	if l.carrier.healthy() {
		if l.complained { // Commands that share the agent see only its warnings.
			l.config.Log.Warn("viewers can watch again", "neighbor", l.chosen)
		}
		l.lost, l.found, l.complained = time.Time{}, time.Time{}, false
	} else if l.lost.IsZero() {
		l.lost, l.carryUntil = now, now.Add(carryOver)
		l.changed.Wake()
	}
	if s := l.best(now); s != nil && s != l.carrier {
		l.take(now, s)
	}
	if l.carrier != nil {
		l.carrier.declare(l.declaration(""))
	}
	if !l.lost.IsZero() && now.Sub(l.lost) > complainAfter && !l.complained {
		l.config.Log.Warn("nobody can watch, because no neighbor server is reachable; trying again", "cause", l.obstacle())
		l.complained = true
	}
}

// best returns nil if it is too early to say.
func (l *Live) best(now time.Time) *session {
	var sessions []*session
	var candidates []nearest.Candidate
	pending := false
	for _, c := range l.sortedContacts() {
		if s := c.session; s.healthy() && (s == l.carrier || l.lost.IsZero() || s.AnsweredSince(l.lost)) {
			sessions = append(sessions, s)
			candidates = append(candidates, nearest.Candidate{RoundTrip: s.RoundTrip(), Full: c.Full, Incumbent: c.name() == l.chosen})
		} else {
			pending = pending || c.pending() || s.healthy()
		}
	}
	if len(sessions) == 0 {
		return nil
	}
	i := nearest.Choose(candidates)
	if l.lost.IsZero() {
		if !l.carrier.Steady() || now.Sub(l.moved) < dwell {
			return nil
		}
		return sessions[i]
	}
	wait := fairWait
	if l.found = cmp.Or(l.found, now); candidates[i].Full {
		wait = fullWait
	}
	if pending && !candidates[i].Incumbent && now.Sub(l.found) < wait {
		return nil
	}
	return sessions[i]
}

// take makes s the carrier. The one before it goes on with the streams until s has them.
func (l *Live) take(now time.Time, s *session) {
	before := l.carrier
	if before.healthy() {
		l.moved = now
	}
	if l.chosen != s.contact.name() {
		l.config.Uplink.SetLive(false) // What the pacer knows is of another path and another clock.
	}
	// The clock keeps turns in order across restarts, unless it is set back.
	l.carrier, l.chosen, l.turn = s, s.contact.name(), max(l.turn+1, now.UnixMilli())
	l.lost, l.found, l.carryUntil = time.Time{}, time.Time{}, now.Add(carryOver)
	if before != nil {
		before.stopProbes()
		before.sendFeeds()
		before.declare(l.declaration(l.chosen))
	}
	s.carryProbes()
	s.sendFeeds()
	l.config.Log.Info("connected to a neighbor", "neighbor", l.chosen, "round_trip", s.RoundTrip().Round(100*time.Microsecond))
}

func (l *Live) declaration(via protocol.Name) *protocol.Live {
	live := &protocol.Live{Turn: l.turn, Via: via}
	for _, name := range slices.Sorted(maps.Keys(l.sources)) {
		source := l.sources[name].Source
		source.Links = l.config.Links(name)
		source.Held = l.holds.declared(source.Kind)
		live.Sources = append(live.Sources, source)
	}
	return live
}

// reachable reports whether there is a carrier, or was one a moment ago that may only be slow.
func (l *Live) reachable(now time.Time) bool {
	return l.carrier != nil && !l.carrier.ended() && (l.lost.IsZero() || now.Before(l.carryUntil))
}

// obstacle says why there is no carrier.
func (l *Live) obstacle() error {
	if len(l.contacts) == 0 {
		return errNoNeighbor
	}
	first := l.sortedContacts()[0]
	return fmt.Errorf("%s: %w", first.name(), cmp.Or(first.failure, errors.New("no answer")))
}
