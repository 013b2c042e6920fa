package mesh

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/protocol"
)

// mostQueued bounds what a peer that does not read can make a link hold.
const mostQueued = 1 << 16

// link is the session with one peer. Whoever reads it never waits to send, since two that did could
// wait for each other.
type link struct {
	*Mesh
	conn *channel.Conn
	ctx  context.Context
	stop context.CancelCauseFunc
	// peer has only a grant, if it is home. trusted says that both sides may hold private files.
	peer    protocol.Mirror
	trusted bool
	workers sync.WaitGroup
	lanes
	comparison
	// doubted says that an offer without proof has been logged.
	doubted bool

	mu     sync.Mutex
	queue  []protocol.Message
	queued wakeup.Call
	// known has the mirrors that the peer knows.
	known map[protocol.Name]protocol.Version
	offers
	// deliveries are the errands that the peer has sent on, by their tokens.
	deliveries map[string]*delivery
	// busy is when bytes were last offered or asked for.
	busy time.Time

	// errands and waiting are guarded by needs.mu.
	errands map[protocol.Site]*errand
	waiting map[protocol.Site]map[*need]bool
}

// Serve runs a link that a peer has dialled until it ends, and returns why.
func (m *Mesh) Serve(conn *channel.Conn) error { return m.serve(conn, conn.Welcome.Grant) }

func (m *Mesh) serve(conn *channel.Conn, peer protocol.Grant) error {
	l := &link{Mesh: m, conn: conn, queued: wakeup.New(), deliveries: map[string]*delivery{}, busy: time.Now(),
		errands: map[protocol.Site]*errand{}, waiting: map[protocol.Site]map[*need]bool{}, offers: newOffers()}
	l.ctx, l.stop = context.WithCancelCause(conn.Context())
	l.workers.Go(func() {
		<-l.ctx.Done()
		conn.Close(context.Cause(l.ctx))
	})
	err := l.greet(peer)
	if err == nil {
		err = l.run()
	}
	l.stop(err)
	l.workers.Wait()
	return context.Cause(l.ctx)
}

func (l *link) dialled() bool { return l.conn.URL != "" }

func (l *link) isWithHome() bool { return l.peer.Grant.Role == protocol.RoleHome }

// shares reports whether both sides carry a site.
func (l *link) shares(site protocol.Site) bool { return l.peer.Carries(site) && l.Own.Carries(site) }

// quiet reports whether ending the link would cut nothing short.
func (l *link) quiet() bool {
	l.needs.mu.Lock()
	errands := len(l.errands)
	l.needs.mu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.compared && errands+len(l.deliveries)+len(l.dirty) == 0 && time.Since(l.busy) >= settled
}

func (l *link) greet(peer protocol.Grant) error {
	own := &protocol.Peers{Known: map[protocol.Name]protocol.Version{}}
	for _, m := range l.mirrors() {
		own.Known[m.Grant.Name] = m.Version()
	}
	if l.Catalog.IsMirror() {
		own.Mirrors = []protocol.Mirror{l.Own}
	}
	_ = l.conn.Send(own) // Receive reports a channel that has ended.
	m, err := l.conn.Receive()
	first, ok := m.(*protocol.Peers)
	if err != nil {
		return err
	} else if !ok {
		return protocol.Errorf(protocol.CodeForbidden, "a link begins with PEERS, not %T", m)
	}
	if l.peer.Grant, l.known = peer, map[protocol.Name]protocol.Version{}; peer.Role == protocol.RoleMirror {
		if len(first.Mirrors) != 1 || first.Mirrors[0].Grant.Key != peer.Key || first.Mirrors[0].Grant.Name != peer.Name {
			return protocol.Errorf(protocol.CodeBadMessage, "a mirror's first PEERS holds its own word")
		}
		// Its grant may be later than the one by which it was dialled.
		l.peer = first.Mirrors[0]
		if err := l.peer.Verify(l.Catalog.Home); err != nil {
			return err
		}
	}
	maps.Copy(l.known, first.Known)
	l.trusted = l.peer.Grant.Trusted && l.Catalog.Trusted()
	return cmp.Or(l.Catalog.Rulings.Bars(l.peer.Grant), l.meet(first.Mirrors))
}

func (l *link) run() error {
	l.openLanes()
	defer l.abandon()
	defer l.add(l)()
	l.workers.Go(l.Catalog.Rulings.Attend(l.conn, protocol.RoleSite, protocol.RoleNeighbor, protocol.RoleMirror))
	l.workers.Go(l.write)
	if err := l.offerAllTerms(); err != nil {
		return l.worded(err)
	}
	l.workers.Go(func() { l.stop(l.worded(l.keepOffering())) })
	if l.isWithHome() {
		l.workers.Go(func() { l.stop(l.worded(l.keepAskingHome())) })
	}
	l.workers.Go(l.doubtChoice)
	l.introduce()
	err := l.open()
	for err == nil {
		var m protocol.Message
		if m, err = l.conn.Receive(); err != nil {
			return err
		}
		err = l.handle(m)
	}
	return l.worded(err)
}

// worded keeps the details of a fault in storage for the operator.
func (l *link) worded(err error) error {
	if err == nil || l.ctx.Err() != nil {
		return err
	}
	return l.Ingest.Refusal("", err)
}

func (l *link) handle(m protocol.Message) error {
	switch m := m.(type) {
	case *protocol.Peers:
		return l.meet(m.Mirrors)
	case *protocol.Rulings:
		_, err := l.Catalog.Adopt(m.Rulings)
		return err
	case *protocol.Summary:
		return l.compare(m)
	case *protocol.IHave:
		return l.take(m)
	case *protocol.Terms:
		return l.takeTerms(m)
	case *protocol.Owed:
		return l.answerOwed(m)
	case *protocol.Safe:
		return l.takeSafe(m)
	case *protocol.SendMe:
		return l.deliver(m)
	case *protocol.Relay:
		l.relay(m)
		return nil
	case *protocol.Pulses:
		return l.feel(m)
	case *protocol.Dial:
		if l.dialled() {
			return l.dialLane()
		}
	}
	return protocol.Errorf(protocol.CodeForbidden, "a link of the mesh has no place for %T", m)
}

// send never waits. Messages keep their order.
func (l *link) send(m protocol.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queue = append(l.queue, m); len(l.queue) > mostQueued {
		l.stop(errors.New("the peer does not read what it asks for"))
	}
	l.queued.Wake()
}

func (l *link) write() {
	for {
		select {
		case <-l.queued:
		case <-l.ctx.Done():
			return
		}
		l.mu.Lock()
		queue := l.queue
		l.queue = nil
		l.mu.Unlock()
		for _, m := range queue {
			if err := l.conn.Send(m); err != nil {
				l.stop(err)
			}
		}
	}
}
