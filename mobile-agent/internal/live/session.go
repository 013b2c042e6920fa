package live

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/feed"
	"github.com/fieldcast/fieldcast/internal/rtc/signaling"
	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/nearest"
	"github.com/fieldcast/fieldcast/protocol"
)

// surveyProbe is the number of the probes that measure distance. The pacer's count from 1.
const surveyProbe = 0

// session is one control channel to a neighbor. Live.mu guards the fields after outbox.
type session struct {
	*Live
	contact *contact
	conn    *channel.Conn
	caller  *signaling.Caller
	meter   *meter
	// sending says that data has gone since the last look.
	sending atomic.Bool
	// outbox wakes the goroutine that sends for the steering one, which must never wait.
	outbox wakeup.Call

	nearest.Distance
	// doubted is when the session fell into doubt, or zero, and trusted when it last came out.
	doubted, trusted time.Time
	probeDue         bool
	// closing says that the session has been told to end.
	closing bool
	// declaration is what the neighbor should know, and declared what it has been sent.
	declaration, declared *protocol.Live
	audience              map[protocol.SourceID]int
	// confirmed is, for each wanted feed, the number of the first line that the neighbor lacks.
	confirmed map[protocol.SourceID]int64
	feeds     map[protocol.SourceID]*feedCopy
	// stopProbes ends the pacer's probes, which go to the carrier.
	stopProbes context.CancelFunc
}

type feedCopy struct {
	*feed.Sender
	stop context.CancelFunc
}

func (l *Live) newSession(c *contact, conn *channel.Conn) *session {
	return &session{Live: l, contact: c, conn: conn, caller: signaling.NewCaller(conn), meter: &meter{uplink: l.config.Uplink},
		outbox: wakeup.New(), feeds: map[protocol.SourceID]*feedCopy{}, stopProbes: func() {}}
}

// run returns why the session ended.
func (s *session) run() error {
	var listening sync.WaitGroup
	listening.Go(func() { s.conn.Close(s.listen()) })
	s.tell()
	listening.Wait()
	return context.Cause(s.conn.Context())
}

func (s *session) ended() bool { return s.conn.Context().Err() != nil }

// healthy reports whether the neighbor is known to answer. The caller holds Live.mu.
func (s *session) healthy() bool {
	return s != nil && s.Measured() && s.doubted.IsZero() && !s.closing && !s.ended()
}

// end closes the session, and tells the neighbor if cause is a refusal. The caller holds Live.mu.
func (s *session) end(cause error) {
	s.closing = true
	s.workers.Go(func() { s.conn.Close(cause) })
}

// declare has the neighbor told, if that is news. The caller holds Live.mu.
func (s *session) declare(live *protocol.Live) {
	same := func(a, b protocol.Source) bool {
		return a.ID == b.ID && slices.Equal(a.Links, b.Links) && sameHold(a.Held, b.Held)
	}
	if d := s.declaration; d == nil || d.Turn != live.Turn || !slices.EqualFunc(d.Sources, live.Sources, same) {
		s.declaration = live
		s.outbox.Wake()
	}
}

// knows reports whether the neighbor has been asked to carry a source. The caller holds Live.mu.
func (s *session) knows(id protocol.SourceID) bool {
	return s.declared != nil && s.declared.Via == "" && s.declared.Turn == s.turn &&
		slices.ContainsFunc(s.declared.Sources, func(source protocol.Source) bool { return source.ID == id })
}

// wants reports whether the neighbor has asked for a source. The caller holds Live.mu.
func (s *session) wants(id protocol.SourceID) bool {
	_, wanted := s.audience[id]
	return wanted
}

func (s *session) tell() {
	for {
		select {
		case <-s.outbox:
		case <-s.conn.Context().Done():
			return
		}
		s.mu.Lock()
		live, told, probe := s.declaration, s.declared, s.probeDue
		s.probeDue = false
		s.mu.Unlock()
		// Receive reports a channel that has ended.
		if probe {
			_ = s.conn.Send(&protocol.Probe{Number: surveyProbe})
		}
		if live != told {
			_ = s.conn.Send(live)
			s.mu.Lock()
			s.declared = live
			s.mu.Unlock()
			s.changed.Wake()
		}
	}
}

func (s *session) listen() error {
	var confirmed int64
	for {
		m, err := s.conn.Receive()
		if err != nil {
			return err
		}
		s.mu.Lock()
		s.Heard(time.Now())
		switch m := m.(type) {
		case *protocol.Answer:
			s.caller.Deliver(m)
		case *protocol.Echo:
			if m.Number == surveyProbe {
				s.Echo(time.Now())
				s.changed.Wake()
			} else if s.carrier == s {
				s.config.Uplink.Echo(m.Number, time.UnixMicro(m.Time))
			}
		case *protocol.Audience:
			s.audience = m.Viewers
			s.sendFeeds()
			s.changed.Wake()
		case *protocol.Recall:
			if c := s.feeds[m.Source]; c != nil {
				c.Recall(m)
			}
		case *protocol.Receipt:
			s.delivered += max(m.Bytes-confirmed, 0)
			confirmed, s.confirmed = max(confirmed, m.Bytes), m.Next
		}
		s.mu.Unlock()
	}
}

// sendFeeds starts and stops the copies of feeds. The caller holds Live.mu.
func (s *session) sendFeeds() {
	for id, c := range s.feeds {
		if !s.wants(id) || s.carrier != s {
			c.stop()
			delete(s.feeds, id)
		}
	}
	for _, source := range s.sources {
		if source.log == nil || s.carrier != s || !s.wants(source.ID) || s.feeds[source.ID] != nil {
			continue
		}
		ctx, stop := context.WithCancel(s.conn.Context())
		c := &feedCopy{source.log.Sender(), stop}
		s.feeds[source.ID] = c
		s.workers.Go(func() {
			defer context.AfterFunc(source.ctx, stop)()
			c.Run(ctx, func(m *protocol.Lines) error {
				// What little may still pass a closed account is for telling the neighbor why.
				for s.config.Feeds.Closed() != nil && ctx.Err() == nil {
					backoff.Sleep(ctx, tick)
				}
				if ctx.Err() != nil {
					return ctx.Err()
				}
				s.sending.Store(true)
				return s.conn.SendBulk(m)
			})
		})
	}
}

// carryProbes sends the pacer's probes the way that live goes: with a stream's media if
// any flows, and otherwise on the control channel, with the feeds.
func (s *session) carryProbes() {
	var ctx context.Context
	ctx, s.stopProbes = context.WithCancel(s.conn.Context())
	s.workers.Go(func() {
		s.config.Uplink.Probe(ctx, func(number uint32) {
			if !s.meter.probe(number) {
				_ = s.conn.Send(&protocol.Probe{Number: number}) // Receive reports a channel that has ended.
			}
		})
	})
}
