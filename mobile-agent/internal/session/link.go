// Package session keeps the agent connected to home, or else to a mirror. On each connection it
// joins up the update mechanism: intake fills the queue, priority orders it, the
// governor decides the count, and the dispatcher runs transfers.
package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/priority"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/governor"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/intake"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/links"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/live"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/uplink"
	"github.com/fieldcast/fieldcast/protocol"
)

// Link is the agent's connection to home, through all its interruptions.
type Link struct {
	Member member.Member
	// Dir is the state directory.
	Dir string
	// Dialer is on the bare network, which the link wraps in Uplink and Ledger.
	Dialer channel.Dialer
	Uplink *uplink.Uplink
	Ledger *budget.Ledger
	Live   *live.Live
	Links  *links.Links
	// Condition says how the agent stands.
	Condition func() *protocol.Condition
	Log       *slog.Logger

	// Run owns these. brief says that the budget keeps the agent offline, and that this session is an exception.
	// knowsNeighbors says that home has named them since the agent started.
	fallback
	brief, knowsNeighbors bool
	// fullDisk, unless nil, is why the last session could not write the state. Run owns it too.
	fullDisk error

	mu     sync.Mutex
	report Report
}

// Publication is a folder to keep up to date at home.
type Publication struct {
	Intake       *intake.Intake
	Pull, Listed bool
	Order        priority.Order
	Governor     governor.Settings
	// Disown says that the files that only an earlier device had are yet to be deleted.
	Disown bool
}

// final ends Run with err, which may be nil. Any other error only ends a session.
type final struct{ err error }

func (f final) Error() string { return "the agent is stopping" }

// Run connects, and reconnects for ever. It returns nil when ctx ends, and an
// error if home has revoked this device, or put another in its place. Without a publication
// it only follows home's directory of neighbors; if the publication's intake runs
// once, Run returns when there is nothing more that it can send.
func (l *Link) Run(ctx context.Context, p *Publication) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	l.fallback = fallback{mirrors: l.Member.Mirrors(l.Dir)}
	gate := &budgetGate{link: l, publication: p}
	backoff.Forever(ctx, l.Dialer.Random, func() bool {
		connected, cause := gate.attempt(ctx)
		end, ended := errors.AsType[final](cause)
		switch code := protocol.CodeOf(cause); {
		case code == protocol.CodeTakenDown && p != nil && p.Intake.Once,
			code == protocol.CodeFenced || code == protocol.CodeRevoked || code == protocol.CodeReplaced || code == protocol.CodeRevision:
			end.err = cause
			fallthrough
		case ended:
			err = end.err
			stop()
		}
		l.update(func(r *Report) {
			if ctx.Err() == nil {
				l.noteOffline(r, cause)
			}
			r.Online, r.Connections, r.Governor, r.Arrived, r.Queue = false, status.Connections{}, "", 0, nil
		})
		return connected
	})
	return err
}

// server is the other end of a session.
type server struct {
	conn *channel.Conn
	key  protocol.Key
	kind state.Server
	// name is a mirror's.
	name protocol.Name
}

func (s server) String() string {
	if s.kind.Mirror {
		return fmt.Sprintf("the mirror %q", s.name)
	}
	return "home"
}

// dialer is for control channels. A brief session is for withdrawals and urgent files, whose reserve pays for it.
func (l *Link) dialer() channel.Dialer {
	class := budget.Changes
	if l.brief {
		class = budget.Urgent
	}
	d := l.Dialer.On(l.Ledger.Home(l.Uplink.Control(l.Dialer.Network), class))
	d.Mirrors = l.mirrors.Digest()
	return d
}

// attempt runs one session, and returns why there is none any more.
func (l *Link) attempt(ctx context.Context, p *Publication) (connected bool, cause error) {
	if l.failing.IsZero() {
		l.failing = time.Now()
	}
	conn, cause := l.dialer().Dial(ctx, l.Member.Home, l.Member.Grant)
	if cause != nil {
		if p != nil && outOfReach(cause) && time.Since(l.failing) >= homePatience {
			return l.useMirror(ctx, p, cause)
		}
		return false, cause
	}
	l.Log.Info("online", "home", conn.URL)
	l.update(func(r *Report) {
		*r = Report{Online: true, HomeURL: conn.Welcome.HomeURL, SiteURL: conn.Welcome.SiteURL}
	})
	l.failing = time.Time{}
	return true, l.serve(server{conn: conn, key: l.Member.Home.Key}, p)
}

func (l *Link) serve(to server, p *Publication) error {
	conn := to.conn
	var workers sync.WaitGroup
	defer workers.Wait()
	defer conn.Close(nil)
	ctx, stop := context.WithCancelCause(conn.Context())
	defer stop(nil)
	messages := make(chan protocol.Message)
	workers.Go(func() { stop(conn.Pump(ctx, messages)) })
	if !to.kind.Mirror {
		workers.Go(func() { l.Links.Tell(conn) })
	}
	if p != nil && !to.kind.Mirror {
		workers.Go(func() { l.tellCondition(ctx, conn) })
	}
	if p != nil && l.fullDisk != nil {
		return l.awaitRoom(ctx, to, messages)
	}
	if p != nil {
		return l.publish(ctx, to, p, messages)
	}
	for {
		budgetChanged := l.Ledger.Changed()
		if cause := l.reasonToLeave(); cause != nil && l.knowsNeighbors && !l.revoking() {
			return cause
		}
		select {
		case m := <-messages:
			l.hear(to, m)
		case <-budgetChanged:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// publish runs a session that carries a publication. A state that is damaged ends the agent.
func (l *Link) publish(ctx context.Context, to server, p *Publication, messages <-chan protocol.Message) error {
	err := state.Explain(newSession(l, to, p).run(ctx, messages))
	switch {
	case database.IsDamaged(err), database.IsFull(err) && p.Intake.Once:
		return final{err}
	case database.IsFull(err):
		l.fullDisk = err
	}
	return err
}

// hear takes the messages that concern no folder. Of a mirror's it believes only what home has signed.
func (l *Link) hear(from server, m protocol.Message) {
	if _, signed := m.(*protocol.Rulings); from.kind.Mirror && !signed {
		return
	}
	switch m := m.(type) {
	case *protocol.Mirrors:
		l.mirrors = *m
		if err := member.SaveMirrors(l.Dir, m); err != nil {
			l.Log.Warn("cannot save the list of mirrors", "cause", err)
		}
	case *protocol.Neighbors:
		l.Live.SetNeighbors(m.Neighbors)
		l.knowsNeighbors = true
	case *protocol.Rulings:
		l.Live.Obey(m)
	case *protocol.Linked:
		l.Links.Confirm(m)
	}
}
