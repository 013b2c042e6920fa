package relay

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/rtc/signaling"
	"github.com/fieldcast/fieldcast/protocol"
)

// home is one session with the home server.
type home struct {
	*Relay
	conn *channel.Conn
	// copies are the feeds that home relays, guarded by Relay.mu.
	copies  map[*source]*feedCopy
	senders sync.WaitGroup
}

// feedCopy is the one copy of a feed that goes to home.
type feedCopy struct {
	readers int
	stop    context.CancelFunc
	done    chan struct{}
}

// ServeHome tells home what is live and acts for its viewers until the session
// ends. Viewers of streams are not disturbed by that. Run one at a time.
func (r *Relay) ServeHome(conn *channel.Conn) (err error) {
	h := &home{Relay: r, conn: conn, copies: map[*source]*feedCopy{}}
	r.mu.Lock()
	for name, s := range r.sites {
		if len(s.sources) > 0 {
			r.untold[name] = true
		}
	}
	r.mu.Unlock()
	wake(r.wakeHome)
	h.senders.Go(h.tell)
	for err == nil {
		err = h.hear()
	}
	conn.Close(err)
	h.senders.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for s := range h.copies {
		h.setReaders(s, 0)
	}
	return err
}

func (h *home) hear() error {
	m, err := h.conn.Receive()
	switch m := m.(type) {
	case *protocol.Signal:
		answer, refusal := h.signal(*m)
		err = signaling.Reply(h.conn, m, answer, refusal)
	case *protocol.Audience:
		h.follow(m)
	}
	return err
}

func (h *home) follow(audience *protocol.Audience) {
	h.mu.Lock()
	defer h.mu.Unlock()
	site := h.sites[audience.Site]
	if site == nil {
		return
	}
	for _, s := range site.sources {
		if s.Kind == protocol.KindFeed {
			h.setReaders(s, max(audience.Viewers[s.ID], 0))
		}
	}
}

// setReaders starts or stops the copy of a feed. The caller holds Relay.mu.
func (h *home) setReaders(s *source, readers int) {
	c := h.copies[s]
	if c == nil && readers == 0 {
		return
	}
	if c == nil {
		c = h.startCopy(s)
		h.copies[s] = c
	}
	h.count(s, readers-c.readers)
	if c.readers = readers; readers == 0 {
		c.stop()
		delete(h.copies, s)
	}
}

func (h *home) startCopy(s *source) *feedCopy {
	ctx, stop := context.WithCancel(h.conn.Context())
	c, reader := &feedCopy{stop: stop, done: make(chan struct{})}, s.log.Reader()
	h.senders.Go(func() {
		defer close(c.done)
		defer stop()
		reader.Forward(ctx, func(first int64, lines []string) error {
			return h.conn.SendBulk(&protocol.Lines{Site: s.site.name, Source: s.ID, First: first, Lines: lines})
		})
	})
	return c
}

// tell keeps home told of every site until the session ends.
func (h *home) tell() {
	for {
		select {
		case <-h.wakeHome:
		case <-h.conn.Context().Done():
			return
		}
		news, ended := h.news()
		// A feed's last lines go before the word that it has ended.
		for _, c := range ended {
			<-c.done
		}
		for _, live := range news {
			if h.conn.Send(live) != nil {
				return
			}
		}
	}
}

func (h *home) news() (news []*protocol.Live, ended []*feedCopy) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name := range h.untold {
		site := h.sites[name]
		live := &protocol.Live{Site: name, Epoch: site.epoch, Sources: []protocol.Source{}}
		for _, resource := range slices.Sorted(maps.Keys(site.sources)) {
			live.Sources = append(live.Sources, site.sources[resource].Source)
		}
		news = append(news, live)
	}
	clear(h.untold)
	for s, c := range h.copies {
		if s.ctx.Err() != nil {
			ended = append(ended, c)
			delete(h.copies, s)
		}
	}
	return news, ended
}
