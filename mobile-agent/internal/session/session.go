package session

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/governor"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/intake"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// stepEvery is how often the governor and the dispatcher run while there is work.
	stepEvery = 100 * time.Millisecond
	// muster is the longest that a new session waits to hear of all the changes, so
	// that the first transfer is the most valuable one.
	muster = 3 * time.Second
)

// session is one connection that carries a publication. One goroutine owns it.
type session struct {
	*Link
	*Publication
	dispatcher *update.Dispatcher
	sender     *update.Sender
	requests   *intake.Requests
	governor   *governor.Governor
	announcer  *announcer

	opened   time.Time
	mustered bool
	ceiling  int
	sample   governor.Sample
	decision governor.Decision
}

func newSession(l *Link, conn *channel.Conn, p *Publication) *session {
	s := &session{Link: l, Publication: p, dispatcher: update.NewDispatcher(p.Order), governor: governor.New(p.Governor), opened: time.Now()}
	s.requests = p.Intake.Requests(s.dispatcher, p.Pull)
	l.Uplink.Steer(p.Governor.Policy())
	s.sender = update.NewSender(update.Config{Conn: conn, Transport: update.Transport(l.Dialer.On(l.Uplink.Paced(l.Dialer.Network)), l.Member.Home.Key),
		Dispatcher: s.dispatcher, Open: s.requests.Open, Finished: s.requests.Finished, Log: l.Log})
	s.announcer = newAnnouncer(conn, l.Uplink, l.Member, p.Intake)
	return s
}

func (s *session) run(ctx context.Context, messages <-chan protocol.Message) (err error) {
	ctx, stop := context.WithCancelCause(ctx)
	var announcing sync.WaitGroup
	announcing.Go(func() { stop(s.announcer.run(ctx)) })
	defer func() {
		stop(nil)
		s.sender.Conn.Close(nil)
		announcing.Wait()
		if failure := s.sender.Close(); failure != nil {
			s.Log.Warn("cannot save the progress", "cause", failure)
		}
	}()
	for err == nil {
		view, changed := s.Intake.View()
		if err = s.step(view); err != nil {
			break
		}
		var tick <-chan time.Time
		if s.dispatcher.Busy() {
			tick = time.After(stepEvery)
		}
		select {
		case m := <-messages:
			err = s.handle(m)
		case <-s.sender.Wake():
		case <-changed:
		case <-tick:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

func (s *session) handle(m protocol.Message) error {
	switch m := m.(type) {
	case *protocol.Stats:
		s.ceiling = max(m.Ceiling, 0)
		s.sender.Progress(time.Now(), m.Progress...)
		if err := s.requests.Stats(m); err != nil {
			return err
		}
		if announced, known := s.requests.Announced(); known {
			s.announcer.acknowledge(announced)
		}
	case *protocol.Want:
		return s.requests.Want(m)
	case *protocol.Offset:
		return s.sender.Offset(time.Now(), m)
	case *protocol.Neighbors:
		s.Live.SetNeighbors(m.Neighbors)
	}
	return nil
}

func (s *session) step(view intake.View) error {
	announced, known := s.requests.Announced()
	if !known {
		return nil
	}
	if err := s.requests.SetRules(view.Rules); err != nil {
		return err
	}
	now, limit := time.Now(), s.govern()
	var told bool
	if view.Idle && (!s.mustered || s.Intake.Once) {
		counter, err := s.Intake.State.Counter()
		if err != nil {
			return err
		}
		told = counter == announced
	}
	if s.mustered = s.mustered || told || now.Sub(s.opened) >= muster; s.mustered {
		if err := s.sender.Step(now, limit); err != nil {
			return err
		}
	}
	path, refusal := s.dispatcher.Refused()
	if refusal != nil {
		refusal = fmt.Errorf("home refused %s: %w", path, refusal)
	}
	s.update(func(r *Report) {
		r.Connections = status.Connections{Limit: limit, Active: s.dispatcher.Active(), Ceiling: s.ceiling, Reason: s.decision.Reason}
		_, r.Arrived = s.sender.Received()
		if r.Problem, r.Governor = refusal, "there is nothing to upload just now"; s.dispatcher.Busy() {
			r.Governor = s.governor.Explain(s.sample)
		}
	})
	switch {
	case !s.Intake.Once:
	case view.Problem != nil:
		return final{view.Problem}
	case told && refusal != nil:
		return final{cli.Incomplete(refusal)}
	case told && !s.dispatcher.Busy():
		return final{}
	}
	return nil
}

// govern returns the count.
func (s *session) govern() int {
	flow := s.Live.Flow()
	uploaded, _ := s.sender.Received()
	s.sample = governor.Sample{Time: time.Now(), Watched: flow.Watched, Produced: flow.Produced, Delivered: flow.Delivered,
		Uploaded: uploaded, Active: s.dispatcher.Active(), Urgent: s.dispatcher.Urgent(),
		Ceiling: s.ceiling, RoundTrip: s.Uplink.RoundTrip(), Pace: s.Uplink.State()}
	decision := s.governor.Observe(s.sample)
	s.Uplink.Steer(decision.Policy)
	if decision.Limit != s.decision.Limit {
		s.Log.Info("connections", "limit", decision.Limit, "reason", decision.Reason)
	}
	s.decision = decision
	return decision.Limit
}
