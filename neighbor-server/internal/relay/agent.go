package relay

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/feed"
	"github.com/fieldcast/fieldcast/internal/rtc/signaling"
	"github.com/fieldcast/fieldcast/protocol"
)

const receiptEvery = 200 * time.Millisecond

// agent is one session with a site's agent.
type agent struct {
	conn *channel.Conn
	site *site
	// wake says that the audience may have changed.
	wake     chan struct{}
	received atomic.Int64
}

// Agents returns the handler of agents' control channels. It needs no word from
// home: the grant is the proof.
func (r *Relay) Agents(acceptor channel.Acceptor) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		conn, err := acceptor.Accept(w, request, r.admit)
		if err != nil {
			r.log.Info("peer refused", "address", request.RemoteAddr, "cause", err)
			return
		}
		err = r.serveAgent(conn)
		r.log.Info("agent left", "site", conn.Welcome.Grant.Name, "cause", err)
	}
}

func (r *Relay) admit(hello *protocol.Hello) (protocol.Welcome, error) {
	if hello.Grant == nil || hello.Role != protocol.RoleSite {
		return protocol.Welcome{}, protocol.Errorf(protocol.CodeForbidden,
			"this is a neighbor server, which takes only sites that have joined its home server: join there")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.sites[hello.Grant.Site()]; s != nil && s.epoch > hello.Grant.Epoch {
		return protocol.Welcome{}, fenced(s.name)
	}
	return protocol.Welcome{Grant: *hello.Grant}, nil
}

func fenced(name protocol.Site) error {
	return protocol.Errorf(protocol.CodeFenced, "another device has joined as %s: join with a new invite to take the site back", name)
}

func (r *Relay) serveAgent(conn *channel.Conn) (err error) {
	var workers sync.WaitGroup
	defer workers.Wait()
	defer func() { conn.Close(err) }()
	a := &agent{conn: conn, wake: make(chan struct{}, 1)}
	older, err := r.arrive(a)
	if err != nil {
		return err
	}
	defer r.leave(a)
	if older != nil {
		cause := fenced(a.site.name)
		if older.conn.Welcome.Grant.Epoch == conn.Welcome.Grant.Epoch {
			cause = protocol.Errorf(protocol.CodeReplaced, "the agent of %s has connected again", a.site.name)
		}
		workers.Go(func() { older.conn.Close(cause) })
	}
	workers.Go(func() { r.inform(a) })
	r.log.Info("agent connected", "site", a.site.name)
	for err == nil {
		err = r.hearAgent(a)
	}
	return err
}

// arrive makes a the site's agent at once, since the session before it may have
// died without a word.
func (r *Relay) arrive(a *agent) (older *agent, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	grant := a.conn.Welcome.Grant
	if r.sites[grant.Site()] == nil {
		r.sites[grant.Site()] = &site{name: grant.Site(), epoch: grant.Epoch}
	}
	a.site = r.sites[grant.Site()]
	if a.site.epoch > grant.Epoch {
		return nil, fenced(a.site.name)
	}
	if a.site.epoch < grant.Epoch {
		a.site.epoch = grant.Epoch
		r.declare(a.site, nil)
	}
	older, a.site.agent = a.site.agent, a
	return older, nil
}

func (r *Relay) leave(a *agent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.site.agent == a {
		a.site.agent = nil
		r.declare(a.site, nil)
	}
}

func (r *Relay) hearAgent(a *agent) error {
	m, err := a.conn.Receive()
	switch m := m.(type) {
	case *protocol.Live:
		if err = m.Check(); err == nil {
			r.asAgent(a, func() { r.declare(a.site, m.Sources) })
		}
	case *protocol.Lines:
		if err = feed.Check(m); err == nil {
			r.asAgent(a, func() {
				if s := a.site.feed(m.Source); s != nil && s.wanted {
					s.log.Put(m.First, m.Lines...)
				}
				a.received.Add(feed.Size(m.Lines...))
			})
		}
	case *protocol.Probe:
		err = a.conn.Send(&protocol.Echo{Number: m.Number, Time: time.Now().UnixMicro()})
	case *protocol.Signal:
		answer, refusal := r.ingest(a, m)
		err = signaling.Reply(a.conn, m, answer, refusal)
	}
	return err
}

// asAgent calls act with r.mu held, unless a has been replaced.
func (r *Relay) asAgent(a *agent, act func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.site.agent == a {
		act()
	}
}

// ingest answers an agent's offer to send a stream, in place of any earlier one.
func (r *Relay) ingest(a *agent, signal *protocol.Signal) (protocol.Answer, error) {
	if signal.Action != protocol.ActionOffer {
		return protocol.Answer{}, protocol.Errorf(protocol.CodeUnsupported, "an agent only makes offers")
	}
	var s *source
	var ctx context.Context
	err := error(protocol.NotLive(a.site.name, signal.Name))
	r.asAgent(a, func() {
		if s, err = r.findStream(a.site.name, signal.Name); err == nil {
			s.stopIngest()
			ctx, s.stopIngest = context.WithCancel(s.ctx)
		}
	})
	if err != nil {
		return protocol.Answer{}, err
	}
	session, answer, err := r.port.Receive(s.stream, signal.SDP, &a.received)
	if err != nil {
		return protocol.Answer{}, err
	}
	r.sessions.Go(func() {
		cause := session.Run(ctx)
		r.log.Debug("media from the agent ended", "site", a.site.name, "name", s.Name, "cause", cause)
	})
	return protocol.Answer{SDP: answer}, nil
}

// inform sends the agent its audience and its receipts until the session ends. Both
// go at most five times a second, except that a source is asked for at once.
func (r *Relay) inform(a *agent) {
	var told map[protocol.SourceID]int
	var confirmed int64
	var tick <-chan time.Time
	for {
		ticked := false
		select {
		case <-a.wake:
		case <-tick:
			ticked, tick = true, nil
		case <-a.conn.Context().Done():
			return
		}
		audience, receipt := r.survey(a)
		sameSources := maps.EqualFunc(audience, told, func(int, int) bool { return true })
		// Receive reports a channel that has ended.
		if !sameSources || ticked && !maps.Equal(audience, told) {
			_ = a.conn.Send(&protocol.Audience{Viewers: audience})
			told = audience
		}
		if ticked && receipt.Bytes != confirmed {
			_ = a.conn.Send(receipt)
			confirmed = receipt.Bytes
		}
		if tick == nil && (len(audience) > 0 || !ticked) {
			tick = time.After(receiptEvery)
		}
	}
}

func (r *Relay) survey(a *agent) (map[protocol.SourceID]int, *protocol.Receipt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	audience := map[protocol.SourceID]int{}
	receipt := &protocol.Receipt{Bytes: a.received.Load(), Next: map[protocol.SourceID]int64{}}
	for _, s := range a.site.sources {
		if s.wanted {
			audience[s.ID] = s.audience
		}
		if s.wanted && s.log != nil {
			receipt.Next[s.ID] = s.log.Next()
		}
	}
	return audience, receipt
}
