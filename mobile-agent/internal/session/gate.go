package session

import (
	"context"
	"math"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/intake"
)

// longestBriefPause bounds the pause between brief sessions, and so their lasting cost: about 48 a day.
const longestBriefPause = 30 * time.Minute

// budgetGate keeps the agent offline while the budget cannot pay for a lasting session. It lets a
// brief one through whenever there is a withdrawal to tell, or an urgent file to send.
//
// What a person has just done goes at once. A program may delete files for ever, and an attempt may fail
// again and again, so the pause before any other brief session doubles with each recent one.
type budgetGate struct {
	link *Link
	// publication is nil if the agent publishes no folder.
	publication *Publication
	urgent      intake.UrgentSearch
	// tried is what the last brief session was for, which ended at ended.
	tried news
	ended time.Time
	// recent counts brief sessions, and forgets one in each longestBriefPause.
	recent float64
}

// news is what justifies a brief session at once. Each field changes only when a person acts, or an urgent file does.
type news struct {
	hidden, urgent    int64
	positions, listed bool
	// links is closed and replaced when they change. It is nil unless a revocation waits.
	links <-chan struct{}
}

// attempt is Link.attempt, once the budget allows it.
func (g *budgetGate) attempt(ctx context.Context) (connected bool, cause error) {
	l := g.link
	brief, err := g.await(ctx)
	if err != nil {
		return false, err
	}
	l.brief = brief
	before := l.Ledger.Standing().Month.UrgentReserve
	connected, cause = l.attempt(ctx, g.publication)
	g.urgent = intake.UrgentSearch{}
	// An attempt on a link that is down costs nothing.
	if brief && l.Ledger.Standing().Month.UrgentReserve != before {
		forgotten := float64(time.Since(g.ended)) / float64(longestBriefPause)
		g.recent = max(g.recent-forgotten, 0) + 1
		g.ended = time.Now()
	}
	return connected, cause
}

// await returns when the agent is to connect, and whether only briefly.
func (g *budgetGate) await(ctx context.Context) (brief bool, err error) {
	l := g.link
	for ctx.Err() == nil {
		budgetChanged := l.Ledger.Changed()
		standing := l.Ledger.Standing()
		hold := standing.Hold(budget.Changes)
		if hold == nil {
			return false, nil
		}
		var view intake.View
		var folderChanged <-chan struct{}
		if g.publication != nil {
			view, folderChanged = g.publication.Intake.View()
		}
		revoking, linksChanged := l.Links.Revoking()
		latest, due, err := g.folderNews(standing, view)
		if err != nil {
			return false, err
		}
		if revoking {
			latest.links = linksChanged
		}
		var paused <-chan time.Time
		if due || revoking || g.needsNeighbors(standing) {
			wait := time.Until(g.ended.Add(g.pause()))
			if wait <= 0 || latest.adds(g.tried) {
				g.tried = latest
				return true, nil
			}
			paused = time.After(wait)
		} else if g.once() && (view.Idle || view.Problem != nil) {
			return false, g.verdict(view, hold)
		}
		l.update(func(r *Report) {
			if r.Problem == nil || paused == nil {
				l.noteOffline(r, hold)
			}
		})
		select {
		case <-budgetChanged:
		case <-folderChanged:
		case <-linksChanged:
		case <-paused:
		case <-ctx.Done():
		}
	}
	return false, ctx.Err()
}

// adds reports whether n has anything that earlier news lacked.
func (n news) adds(earlier news) bool {
	return n.hidden > earlier.hidden || n.urgent > earlier.urgent || n.links != nil && n.links != earlier.links ||
		n.positions != earlier.positions || n.listed != earlier.listed
}

func (g *budgetGate) pause() time.Duration {
	seconds := min(math.Exp2(g.recent-1), longestBriefPause.Seconds())
	return time.Duration(seconds * float64(time.Second))
}

func (g *budgetGate) once() bool { return g.publication != nil && g.publication.Intake.Once }

// needsNeighbors reports whether feeds may go, but the agent does not know where to.
func (g *budgetGate) needsNeighbors(standing budget.Standing) bool {
	return !g.link.knowsNeighbors && !g.once() && standing.Room(budget.Feeds) > 0
}

// folderNews reports whether home must hear of the published folder.
func (g *budgetGate) folderNews(standing budget.Standing, view intake.View) (latest news, due bool, err error) {
	p := g.publication
	if p == nil {
		return latest, false, nil
	}
	withdrawals, err := p.Intake.State.Withdrawals()
	if err != nil {
		return latest, false, err
	}
	latest = news{hidden: withdrawals.Hidden, positions: standingOf(view).positions, listed: p.Listed}
	if standing.Room(budget.Urgent) > 0 && !view.Paused {
		latest.urgent, err = g.urgent.Latest(p.Intake)
	}
	heard := withdrawals.Heard
	withdrawn := withdrawals.Made() > heard.Withdrawals || heard.Positions && !latest.positions || heard.Listed && !latest.listed
	return latest, withdrawn || latest.urgent > 0 || heard.ChangesWait != standing.WaitEnds().Changes, err
}

// verdict ends a run with Once that has nothing to connect for.
func (g *budgetGate) verdict(view intake.View, hold *budget.Hold) error {
	if view.Problem != nil {
		return final{view.Problem}
	}
	pending, _, _, err := g.publication.Intake.State.Pending()
	if err == nil && pending > 0 {
		err = cli.Incomplete(hold)
	}
	return final{err}
}
