package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
)

// leavingTime is the longest that a session which the budget ends waits for the server's last answers.
const leavingTime = 2 * time.Minute

var errBudgetIsBack = errors.New("the budget allows a lasting connection again")

// uploadBudget pays for transfers from the ledger. Their accounts are its classes.
type uploadBudget struct{ ledger *budget.Ledger }

func (b uploadBudget) Room(account update.Account) int64 {
	return b.ledger.Standing().Room(budget.Class(account))
}

func (b uploadBudget) Bind(ctx context.Context, account update.Account) context.Context {
	return budget.Bind(ctx, budget.Class(account))
}

// obeyBudget bars the files that the budget holds back, and has the server told how long they wait.
func (s *session) obeyBudget() {
	standing := s.Ledger.Standing()
	holds := map[budget.Class]*budget.Hold{}
	var barred []update.Account
	for _, class := range []budget.Class{budget.Requests, budget.Uploads, budget.Changes, budget.Urgent} {
		hold := standing.Hold(class)
		if hold == nil {
			continue
		}
		holds[class] = hold
		barred = append(barred, update.Account(class))
		if s.holds[class] == nil && !s.brief && class != budget.Changes {
			s.Log.Warn(hold.Error())
		}
	}
	if len(holds) != len(s.holds) {
		s.forecasted = time.Time{}
	}
	s.holds = holds
	s.dispatcher.Bar(barred)
	if ends := standing.WaitEnds(); ends != s.waitEnds {
		s.waitEnds = ends
		s.receipts.ask()
	}
}

// barred returns the hold on the most valuable file, if files wait and the budget holds back all of them.
func (s *session) barred() *budget.Hold {
	first, barred := s.dispatcher.Barred()
	if !barred {
		return nil
	}
	return s.holds[budget.Class(first.Account)]
}

// reasonToLeave returns why the budget does not let the session last, or nil.
func (l *Link) reasonToLeave() error {
	if hold := l.Ledger.Standing().Hold(budget.Changes); hold != nil {
		return hold
	}
	if l.brief {
		return errBudgetIsBack
	}
	return nil
}

// leaveForBudget returns an error once the session is to end for the budget's sake. Before that, urgent files
// are sent, and the server acknowledges all withdrawals, the waits and the agent's condition.
func (s *session) leaveForBudget() error {
	cause := s.reasonToLeave()
	if cause == nil || s.sendsUrgent() {
		s.leaving = time.Time{}
		return nil
	}
	if s.leaving.IsZero() {
		s.leaving = time.Now()
		if !s.kind.Mirror {
			_ = s.conn.Send(s.Condition()) // The session ends with the channel.
		}
		s.receipts.ask()
	}
	if s.said() && s.dispatcher.Active() == 0 || time.Since(s.leaving) > leavingTime {
		return cause
	}
	return nil
}

// sendsUrgent reports whether an urgent file is queued, and may go.
func (s *session) sendsUrgent() bool {
	if s.paused || s.holds[budget.Urgent] != nil {
		return false
	}
	return slices.ContainsFunc(s.dispatcher.Requests(), func(r update.Request) bool { return r.Urgent })
}

// said reports whether the server has acknowledged all that it must hear before the agent hangs up.
func (s *session) said() bool {
	return s.receipts.settled() && (s.kind.Mirror || !s.revoking())
}

func (l *Link) revoking() bool {
	revoking, _ := l.Links.Revoking()
	return revoking
}
