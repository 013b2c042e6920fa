package ingest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/protocol"
)

// Conn is the way to whoever sends.
type Conn interface {
	Send(protocol.Message) error
	Context() context.Context
}

// session is one agent's control channel, or one errand of the mesh, and the transfers begun on it.
type session struct {
	*Service
	conn Conn
	// grant is zero in an errand. tell takes each change of an agent's presence.
	grant protocol.Grant
	tell  func(Presence) error
	site  protocol.Site
	token string
	ctx   context.Context
	stop  context.CancelCauseFunc
	// confirmed says that the agent has told all, and pull that it sends only on demand.
	confirmed, pull atomic.Bool
	// drained closes once the session can store no more.
	drained chan struct{}
	// news has a value when there may be something to report.
	news wakeup.Call
	// verifying runs the ENDs, ending counts them, and checking has a value for each that reads back.
	verifying sync.WaitGroup
	ending    atomic.Int32
	checking  chan struct{}
	// previewing is held by the request that brings a preview.
	previewing sync.Mutex

	// Owned by the goroutine that runs the session.
	announced   int64
	toldCeiling int
	inherited   protocol.Inheritance
	// held says that the site is not served, although the agent has told all.
	held bool
	// coming are the paths of which the agent has not been told, since the mesh should bring them.
	coming map[protocol.Path]bool
	// lost are the versions that the agent cannot send, and has yet to hear that home has.
	lost map[protocol.Version]bool
	// linked is the serial of the latest LINKS, and refused when a lack of room was last logged.
	linked  int64
	refused time.Time

	mu        sync.Mutex
	transfers map[protocol.Transfer]*transfer
	wants     wants
	// lastStarted is the highest transfer that was answered. change is signalled when that
	// moves, or a request ends.
	lastStarted protocol.Transfer
	change      wakeup.Change
}

// Serve runs an agent's session until it ends, and returns why. It replaces the
// site's earlier session at once, without waiting for that to time out.
func (s *Service) Serve(conn *channel.Conn, tell func(Presence) error) error {
	grant := conn.Welcome.Grant
	session := s.newSession(conn, grant.Site(), conn.Welcome.Token)
	session.grant, session.tell = grant, tell
	messages := make(chan protocol.Message)
	var pumping sync.WaitGroup
	pumping.Go(func() { session.stop(conn.Pump(session.ctx, messages)) })
	// The session may be waiting in Send when it is stopped.
	closed := make(chan struct{})
	context.AfterFunc(session.ctx, func() {
		conn.Close(context.Cause(session.ctx))
		close(closed)
	})
	err := session.takeOver()
	if err == nil {
		err = session.run(messages)
	}
	session.finish(err)
	pumping.Wait()
	<-closed
	return context.Cause(session.ctx)
}

// Receive takes the transfers that another server sends on an errand, until conn ends.
// Call it, and wait for begun, before the token is given out.
func (s *Service) Receive(conn Conn, site protocol.Site, token string, messages <-chan protocol.Message, begun func()) error {
	session := s.newSession(conn, site, token)
	s.mu.Lock()
	s.byToken[token] = session
	s.mu.Unlock()
	begun()
	session.finish(session.run(messages))
	return context.Cause(session.ctx)
}

func (s *Service) newSession(conn Conn, site protocol.Site, token string) *session {
	session := &session{Service: s, conn: conn, site: site, token: token, coming: map[protocol.Path]bool{}, lost: map[protocol.Version]bool{},
		drained: make(chan struct{}), news: wakeup.New(), transfers: map[protocol.Transfer]*transfer{},
		checking: make(chan struct{}, verifiers), wants: newWants()}
	session.ctx, session.stop = context.WithCancelCause(conn.Context())
	return session
}

func (s *session) finish(cause error) {
	s.stop(cause)
	s.detach(s)
	s.drop(func(*transfer) bool { return true })
	close(s.drained)
	s.verifying.Wait()
}

// Replaced is what an agent is told when another has connected in its place.
func Replaced(site protocol.Site) error {
	return protocol.Errorf(protocol.CodeReplaced, "another agent has connected as %s: run only one for each site", site)
}

func (s *session) takeOver() error {
	old, err := s.attach(s)
	if err != nil {
		return err
	}
	if old != nil {
		old.stop(Replaced(s.site))
		<-old.drained
	}
	return s.reportBacklog()
}

func (s *session) run(messages <-chan protocol.Message) (err error) {
	news, rested, review := s.news, (<-chan time.Time)(nil), (<-chan time.Time)(nil)
	for err == nil {
		if review == nil && (len(s.coming) > 0 || len(s.lost) > 0 || s.held) {
			review = time.After(reviewEvery)
		}
		select {
		case m := <-messages:
			err = s.handle(m)
		case <-news:
			err = s.reportNews()
			news, rested = nil, time.After(reportEvery)
		case <-rested:
			news = s.news
		case <-review:
			review, err = nil, errors.Join(s.reportOverdue(), s.reportFound(), s.reportRelease())
		case <-s.ctx.Done():
			err = context.Cause(s.ctx)
		}
	}
	return err
}

func (s *session) handle(m protocol.Message) error {
	switch m := m.(type) {
	case *protocol.Start:
		return s.start(m)
	case *protocol.Restart:
		return s.start((*protocol.Start)(m))
	case *protocol.Suspend:
		return s.suspend(m)
	case *protocol.End:
		return s.end(m)
	}
	if s.grant.Role != protocol.RoleSite {
		return protocol.Errorf(protocol.CodeForbidden, "an errand has no place for %T", m)
	}
	switch m := m.(type) {
	case *protocol.Announce:
		return s.announce(m)
	case *protocol.Hide:
		return s.worded(s.catalog.Hide(s.grant, m))
	case *protocol.Rules:
		return s.worded(s.catalog.SetRules(s.grant, m.Text))
	case *protocol.Condition:
		return s.worded(s.catalog.SetCondition(s.grant, m))
	case *protocol.Lost:
		return s.takeLost(m)
	case *protocol.Links:
		return s.setLinks(m)
	case *protocol.List:
		page, err := s.catalog.Files(s.grant, m)
		if err != nil {
			return s.worded(err)
		}
		return s.conn.Send(page)
	}
	return protocol.Errorf(protocol.CodeForbidden, "an agent may not send %T to home", m)
}
