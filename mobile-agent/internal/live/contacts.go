package live

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/nearest"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// Sessions are kept with the carrier and the standbys nearest others. The rest are
	// measured again after resurvey, or when the carrier is lost. A scarce budget
	// pays for the carrier alone.
	standbys = 3
	resurvey = 5 * time.Minute
	maxDials = 8

	// Probes go in every so often: while a move is being weighed, while there is
	// somewhere to move to and something is watched, and otherwise.
	probeWeighing, probeWatched, probeIdle = 400 * time.Millisecond, 2 * time.Second, 5 * time.Second

	// The wait after a failed dial doubles from retryFirst, up to retryUrgent for the
	// first urgentFor without a carrier, then retryLost, and retrySpare with one.
	retryFirst, retryUrgent, retryLost, retrySpare = 250 * time.Millisecond, 500 * time.Millisecond, 10 * time.Second, 2 * time.Minute
	urgentFor                                      = 5 * time.Minute
)

var (
	errReplaced = errors.New("a new session has taken its place")
	errSpare    = errors.New("it is not needed")
	errDone     = protocol.Errorf(protocol.CodeNotLive, "the agent has nothing live any more")
)

// contact is a neighbor that the agent may use. Live.mu guards it.
type contact struct {
	protocol.Neighbor
	session *session
	// stopDial is nil unless a dial is under way.
	stopDial context.CancelFunc
	// wait is how long to pause after rested, which is when the last dial or session ended.
	rested  time.Time
	wait    time.Duration
	failure error
}

func (c *contact) name() protocol.Name { return c.Grant.Name }

// pending reports whether the contact may soon be measured.
func (c *contact) pending() bool {
	return c.stopDial != nil || c.session != nil && !c.session.Measured()
}

func (c *contact) drop(cause error) {
	if c.stopDial != nil {
		c.stopDial()
	}
	if c.session != nil {
		c.session.end(cause)
	}
	c.stopDial, c.session = nil, nil
}

// keepContacts follows the directory, and dials and probes the neighbors in it.
func (l *Live) keepContacts(now time.Time) {
	for _, n := range l.neighbors {
		c := l.contacts[n.Grant.Name]
		if c != nil && c.Grant != n.Grant {
			c.drop(errReplaced)
		}
		if c == nil || c.Grant != n.Grant {
			c = &contact{}
			l.contacts[n.Grant.Name] = c
		}
		c.Neighbor = n
	}
	dials := 0
	for name, c := range l.contacts {
		// The one in use is kept, since it may only have lost home.
		if l.rulings.Bars(c.Grant) != nil || name != l.chosen && !slices.ContainsFunc(l.neighbors, func(n protocol.Neighbor) bool { return n.Grant.Name == name }) {
			c.drop(errSpare)
			delete(l.contacts, name)
		} else if c.stopDial != nil {
			dials++
		}
	}
	l.dropFarthest(now)
	every := l.probeEvery()
	for _, c := range l.sortedContacts() {
		if s := c.session; s != nil {
			l.examine(now, s, every)
		}
		if l.carrier.healthy() && l.config.Feeds.Scarce() {
			continue
		}
		// A dead path is not waited for: a new session is tried beside the one in doubt.
		if c.stopDial == nil && (c.session == nil || !c.session.doubted.IsZero()) && now.Sub(c.rested) >= l.pause(now, c) && dials < maxDials {
			l.dial(c)
			dials++
		}
	}
}

// sortedContacts puts the one in use first, and then those that have waited longest.
func (l *Live) sortedContacts() []*contact {
	rank := func(c *contact) int {
		if c.name() == l.chosen {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(maps.Values(l.contacts), func(a, b *contact) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.rested.Compare(b.rested), cmp.Compare(a.name(), b.name()))
	})
}

func (l *Live) dropFarthest(now time.Time) {
	if !l.carrier.healthy() {
		return
	}
	spare := slices.DeleteFunc(l.sortedContacts(), func(c *contact) bool { return c.session == l.carrier || !c.session.healthy() })
	slices.SortFunc(spare, func(a, b *contact) int { return cmp.Compare(a.session.RoundTrip(), b.session.RoundTrip()) })
	kept := min(len(spare), standbys)
	if l.config.Feeds.Scarce() {
		kept = 0
	}
	for _, c := range spare[kept:] {
		c.drop(errSpare)
		c.rested, c.wait = now, resurvey
	}
}

func (l *Live) probeEvery() time.Duration {
	every := probeIdle
	for _, c := range l.contacts {
		if s := c.session; s.healthy() && l.carrier.healthy() && s != l.carrier {
			if !c.Full && nearest.Clearly(s.Latest(), l.carrier.Latest()) {
				return probeWeighing
			}
			if len(l.watches) > 0 {
				every = probeWatched
			}
		}
	}
	return every
}

// examine probes a session when that is due, and notes whether it is in doubt.
func (l *Live) examine(now time.Time, s *session, every time.Duration) {
	if s.sending.Swap(false) {
		s.Sent(now)
	}
	hurried := s != l.carrier && !l.lost.IsZero()
	if hurried && !s.AnsweredSince(l.lost) {
		every = 0
	}
	if s.Probe(now, every) {
		s.probeDue = true
		s.outbox.Wake()
	}
	switch doubtful := s.Doubtful(now, hurried); {
	case doubtful && s.doubted.IsZero():
		s.doubted = now
	case !doubtful && !s.doubted.IsZero():
		if s.doubted, s.trusted = (time.Time{}), now; s.contact.stopDial != nil {
			s.contact.stopDial()
			s.contact.stopDial = nil
		}
	}
}

func (l *Live) pause(now time.Time, c *contact) time.Duration {
	switch {
	case l.lost.IsZero():
		return c.wait
	case now.Sub(l.lost) < urgentFor && protocol.CodeOf(c.failure) == "":
		return min(c.wait, retryUrgent)
	}
	return min(c.wait, retryLost)
}

// dial opens a session and runs it. That outlives Run's context, to say goodbye.
func (l *Live) dial(c *contact) {
	ctx, stop := context.WithCancel(context.Background())
	c.stopDial = stop
	server := channel.Server{URLs: c.URLs, Key: c.Grant.Key}
	l.workers.Go(func() {
		defer l.changed.Wake()
		defer stop()
		conn, err := l.config.Dialer.Dial(ctx, server, l.config.Grant)
		opened := time.Now()
		l.mu.Lock()
		defer l.mu.Unlock()
		if ctx.Err() != nil {
			if conn != nil {
				conn.Close(nil)
			}
			return
		}
		if c.stopDial = nil; err == nil {
			c.drop(errReplaced)
			s := l.newSession(c, conn)
			c.session, c.failure = s, nil
			l.changed.Wake()
			l.mu.Unlock()
			err = s.run()
			if l.mu.Lock(); c.session != s {
				return
			}
			if c.session = nil; time.Since(opened) > retryLost {
				c.wait = 0
			}
		}
		c.rested, c.failure = time.Now(), err
		c.wait = backoff.Jitter(l.config.Dialer.Random, min(max(3*c.wait, retryFirst), retrySpare))
	})
}
