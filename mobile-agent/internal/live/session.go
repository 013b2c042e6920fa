package live

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/rtc/signaling"
	"github.com/fieldcast/fieldcast/protocol"
)

// session is one control channel to a neighbor.
type session struct {
	*Live
	conn   *channel.Conn
	caller *signaling.Caller
	probes *probes
	// audience is the neighbor's latest word, guarded by Live.mu.
	audience map[protocol.SourceID]int
	declared []protocol.Source
}

// converse runs a session until it fails, or nothing is live any more.
func (l *Live) converse(conn *channel.Conn, neighbor protocol.Name) error {
	s := &session{Live: l, conn: conn, caller: signaling.NewCaller(conn), probes: &probes{Uplink: l.config.Uplink, conn: conn}}
	l.config.Log.Info("connected to a neighbor", "neighbor", neighbor)
	l.setNeighbor(neighbor)
	defer l.setNeighbor("")
	var workers sync.WaitGroup
	workers.Go(func() { conn.Close(s.listen()) })
	workers.Go(func() { l.config.Uplink.Probe(conn.Context(), s.probes.send) })
	err := s.steer()
	conn.Close(nil)
	workers.Wait()
	s.unwatch(func(*watch) bool { return true })
	return err
}

func (l *Live) setNeighbor(name protocol.Name) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.neighbor = name
}

func (s *session) listen() error {
	var confirmed int64
	for {
		m, err := s.conn.Receive()
		if err != nil {
			return err
		}
		s.mu.Lock()
		switch m := m.(type) {
		case *protocol.Answer:
			s.caller.Deliver(m)
		case *protocol.Echo:
			s.config.Uplink.Echo(m.Number, time.UnixMicro(m.Time))
		case *protocol.Audience:
			s.audience = m.Viewers
			wake(s.changed)
		case *protocol.Receipt:
			s.delivered += max(m.Bytes-confirmed, 0)
			confirmed = max(confirmed, m.Bytes)
			for id, next := range m.Next {
				if w := s.watches[id]; w != nil {
					w.confirmed.Store(next)
					wake(w.receipt)
				}
			}
		}
		s.mu.Unlock()
	}
}

// steer keeps the neighbor told of the sources, and sends those that it wants.
func (s *session) steer() error {
	for {
		// A source has said its last before the neighbor hears that it is gone.
		s.unwatch(func(w *watch) bool {
			_, wanted := s.audience[w.source.ID]
			return !wanted || s.sources[w.source.Name] != w.source
		})
		sources := s.watchWanted()
		if len(sources) == 0 {
			return nil
		}
		if !slices.EqualFunc(sources, s.declared, func(a, b protocol.Source) bool { return a.ID == b.ID }) {
			if err := s.conn.Send(&protocol.Live{Sources: sources}); err != nil {
				return err
			}
			s.declared = sources
		}
		select {
		case <-s.changed:
		case <-s.conn.Context().Done():
			return context.Cause(s.conn.Context())
		}
	}
}

// watchWanted starts to send what is wanted, and returns all sources in order of name.
func (s *session) watchWanted() (sources []protocol.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		source := s.sources[name]
		sources = append(sources, source.Source)
		if viewers, wanted := s.audience[source.ID]; wanted {
			if s.watches[source.ID] == nil {
				s.watches[source.ID] = s.watch(source)
				s.protect()
			}
			s.watches[source.ID].viewers = viewers
		}
	}
	return sources
}

// unwatch stops the watches that over picks, under Live.mu, and waits for them.
func (s *session) unwatch(over func(*watch) bool) {
	var stopped []*watch
	s.mu.Lock()
	for id, w := range s.watches {
		if over(w) {
			w.stop()
			s.produced += w.produced()
			delete(s.watches, id)
			stopped = append(stopped, w)
		}
	}
	s.protect()
	s.mu.Unlock()
	for _, w := range stopped {
		w.sender.Wait()
	}
}
