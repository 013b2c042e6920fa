package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/governor"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/intake"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// stepEvery is how often the governor and the dispatcher run while there is work.
	stepEvery = 100 * time.Millisecond
	// From manyChanges on, a long link opens its connections while it announces them.
	manyChanges = 64
	// muster is the longest that a new session waits to hear of all the changes, so
	// that the first transfer is the most valuable one.
	muster = 3 * time.Second
)

// session is one connection that carries a publication. One goroutine owns it.
type session struct {
	*Link
	*Publication
	server
	dispatcher *update.Dispatcher
	sender     *update.Sender
	requests   *intake.Requests
	governor   *governor.Governor
	announcer  *announcer
	receipts   *receipts
	estate
	comparison comparison
	// workers are the announcer, and whoever holds previewing.
	workers    sync.WaitGroup
	previewing sync.Mutex
	// holds are the budget's holds on files, and waitEnds what home has been asked to tell readers of them.
	holds    map[budget.Class]*budget.Hold
	waitEnds budget.WaitEnds
	// leaving is when the session began to end for the budget's sake, or zero.
	leaving time.Time

	opened           time.Time
	mustered, paused bool
	// coming says that home waits for the mesh, and may yet ask for what a mirror has taken.
	coming bool
	// changed is when a change last joined a busy queue.
	changed  time.Time
	ceiling  int
	sample   governor.Sample
	decision governor.Decision
	// queue is as it stood when it was forecasted.
	queue      []status.Queued
	forecasted time.Time
}

func newSession(l *Link, to server, p *Publication) *session {
	s := &session{Link: l, Publication: p, server: to, dispatcher: update.NewDispatcher(p.Order), governor: governor.New(p.Governor), opened: time.Now()}
	s.requests = p.Intake.Requests(intake.Session{Dispatcher: s.dispatcher, Site: l.Member.Grant.Site(), Server: to.kind, Pull: p.Pull})
	l.Uplink.Steer(p.Governor.Policy())
	dialer := l.Dialer.On(l.Ledger.Home(l.Uplink.Paced(l.Dialer.Network), budget.Uploads))
	s.sender = update.NewSender(update.Config{Conn: to.conn, URL: to.conn.URL, Token: to.conn.Welcome.Token, Transport: update.Transport(dialer, to.key),
		Dispatcher: s.dispatcher, Budget: uploadBudget{l.Ledger}, Open: s.requests.Open, Started: s.requests.Started, Finished: s.requests.Finished, Log: l.Log})
	s.receipts = newReceipts(l.Ledger, p.Intake.State, to.kind)
	s.announcer = newAnnouncer(to.conn, l.Uplink, l.Member, to.kind, p, s.receipts)
	return s
}

func (s *session) run(ctx context.Context, messages <-chan protocol.Message) (err error) {
	ctx, stop := context.WithCancelCause(ctx)
	s.workers.Go(func() { stop(s.announcer.run(ctx)) })
	defer func() {
		stop(nil)
		s.conn.Close(nil)
		s.workers.Wait()
		if failure := s.sender.Close(); failure != nil {
			s.Log.Warn("cannot save the progress", "cause", failure)
		}
		s.sender.Transport.CloseIdleConnections()
	}()
	for err == nil {
		view, changed := s.Intake.View()
		budgetChanged := s.Ledger.Changed()
		s.obeyBudget()
		if err = s.step(view); err != nil {
			break
		}
		if err = s.leaveForBudget(); err != nil {
			break
		}
		s.offerPreview(ctx)
		var tick <-chan time.Time
		if s.dispatcher.Busy() && s.barred() == nil || !s.leaving.IsZero() {
			tick = time.After(stepEvery)
		}
		select {
		case m := <-messages:
			err = s.handle(m)
		case <-s.sender.Wake():
		case <-changed:
		case <-budgetChanged:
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
		if m.Coming && !s.coming {
			s.Log.Info("home is waiting for files from its mirrors, and will ask for any that do not come")
		}
		s.coming = m.Coming
		s.update(func(r *Report) { r.Coming = m.Coming })
		s.sender.Progress(time.Now(), m.Progress...)
		announced, opened := s.requests.Announced()
		if m.Announced > announced && s.dispatcher.Active() > 0 {
			s.changed = time.Now()
		}
		if err := s.requests.Stats(m); err != nil {
			return err
		}
		if !opened {
			s.announcer.known, s.announcer.again = append(s.announcer.known, m.Known...), append(s.announcer.again, s.requests.Mirrored()...)
		}
		if s.kind.Mirror {
			m.Inherited = protocol.Inheritance{} // What an earlier device has left is between the agent and home.
		}
		s.estate.hear(m)
		if s.heard && !s.kind.Mirror {
			_ = s.Intake.State.SetInherited(s.inherited.Files) // The next STATS tries again.
		}
		return s.receipts.hear(m)
	case *protocol.Files:
		if s.comparison.phase == listingHome {
			return s.takeHomeFiles(m)
		}
		return s.disown(m)
	case *protocol.Want:
		s.Ledger.CountReport()
		return s.requests.Want(m)
	case *protocol.Offset:
		s.sender.Offset(time.Now(), m)
	case *protocol.Check:
		s.Ledger.CountReport()
		s.requests.Check(m)
	default:
		s.Link.hear(s.server, m)
	}
	return nil
}

func (s *session) step(view intake.View) error {
	announced, known := s.requests.Announced()
	if !known {
		return nil
	}
	obstacle, err := s.compare(view)
	if obstacle != nil && err == nil {
		s.update(func(r *Report) { r.Problem = s.warn(obstacle) })
	}
	if stop := cmp.Or(obstacle, view.Problem); stop != nil && s.Intake.Once && s.comparison.phase != compared {
		return final{stop}
	}
	if err != nil || s.comparison.phase != compared {
		return err
	}
	s.announcer.acknowledge(announced, s.inherited.Files > 0)
	if err := errors.Join(s.lodge(view.Rules), s.requests.Review(view), s.tellLost()); err != nil {
		return err
	}
	s.paused = view.Paused
	now := time.Now()
	limit := s.govern()
	s.dispatcher.Spare = s.decision.Spare
	mayWarm := s.sample.RoundTrip >= governor.LongTrip && !s.Pull && s.holds[budget.Uploads] == nil
	var told bool
	if mayWarm || view.Idle && (!s.mustered || s.Intake.Once || s.unsettled()) {
		counter, err := s.Intake.State.Counter()
		if err != nil {
			return err
		}
		if mayWarm && counter-announced >= manyChanges {
			s.sender.Warm(now, limit)
		}
		told = view.Idle && counter == announced
	}
	if err := s.settle(told); err != nil {
		return err
	}
	if s.mustered = s.mustered || told || now.Sub(s.opened) >= muster; s.mustered {
		if err := s.sender.Step(now, limit); err != nil {
			return err
		}
	}
	path, refusal := s.dispatcher.Refused()
	if refusal != nil {
		refusal = fmt.Errorf("%s refused %s: %w", s.server, path, refusal)
	}
	if s.siteHeld && refusal == nil && !s.dispatcher.Busy() {
		refusal = errSiteHeld
	}
	s.report(now, refusal)
	switch {
	case !s.Intake.Once:
	case view.Problem != nil:
		return final{view.Problem}
	case s.unsettled(), view.Known && !s.heard: // Even with no news, the ANNOUNCE may end a hold or a listing.
	case !s.said():
	case told && refusal != nil:
		return final{cli.Incomplete(refusal)}
	case told && s.barred() != nil:
		return final{cli.Incomplete(s.barred())}
	case told && !s.dispatcher.Busy() && !s.coming:
		return final{}
	}
	return nil
}

// tellLost names the versions that home lacks and cannot be sent. The receipt for the ANNOUNCE
// that follows shows that home has looked for them.
func (s *session) tellLost() error {
	for page := range slices.Chunk(s.requests.Lost(), protocol.MaxEntries) {
		if err := s.conn.Send(&protocol.Lost{Versions: page}); err != nil {
			return err
		}
		s.receipts.ask()
	}
	return nil
}

// govern returns the count.
func (s *session) govern() int {
	flow := s.Live.Flow()
	uploaded, _ := s.sender.Received()
	_, rate := s.sender.Rate()
	s.sample = governor.Sample{Time: time.Now(), Watched: flow.Watched, Produced: flow.Produced, Delivered: flow.Delivered,
		Uploaded: uploaded, Rate: rate, Changed: s.changed, Active: s.dispatcher.Active(), Urgent: s.dispatcher.Urgent(),
		Ceiling: s.ceiling, RoundTrip: s.Uplink.RoundTrip(), Pace: s.Uplink.State()}
	decision := s.governor.Observe(s.sample)
	if s.paused {
		decision.Limit, decision.Spare, decision.Reason = 0, 0, "paused by the publisher"
	}
	s.Uplink.Steer(decision.Policy)
	s.Uplink.SetWindow(decision.Window)
	if decision.Limit != s.decision.Limit {
		s.Log.Info("connections", "limit", decision.Limit, "reason", decision.Reason)
	}
	s.decision = decision
	return decision.Limit
}
