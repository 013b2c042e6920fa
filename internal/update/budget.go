package update

import (
	"context"
	"math"
	"slices"
)

// Account names a part of the caller's budget. A transfer carries requests of one account only.
type Account uint8

// Budget pays for transfers. Any goroutine may call its methods.
type Budget interface {
	// Room returns how many bytes an account may still spend. When that is 0, the caller must bar the account.
	Room(Account) int64
	// Bind returns the context for an HTTP request that the account pays for.
	Bind(context.Context, Account) context.Context
}

type free struct{}

func (free) Room(Account) int64                                  { return math.MaxInt64 }
func (free) Bind(ctx context.Context, _ Account) context.Context { return ctx }

// roomParts is into how many pieces the room of an account is cut at least, since several lanes draw on it at once.
const roomParts = 16

// affordable returns the size of the largest piece that a lane may begin. Pieces shrink as an account
// runs out, so that it is hardly overdrawn, and no piece has to be broken off and sent again.
func (s *Sender) affordable(account Account) int64 {
	room := s.Budget.Room(account)
	if room <= 0 {
		return 0
	}
	return max(room/roomParts, minPieceBytes)
}

// batchBytes keeps the next transfer within the room of its account. A file that is cut into
// pieces is served only when its whole batch has arrived, which must not take until the next allowance.
func (s *Sender) batchBytes() int64 {
	batch := s.meter.batchBytes()
	if queue := s.Dispatcher.queue; len(queue) > 0 {
		batch = min(batch, max(s.affordable(queue[0].Account), minPieceBytes))
	}
	return batch
}

// Bar has the requests of exactly these accounts wait. Their transfers are suspended.
func (d *Dispatcher) Bar(accounts []Account) {
	if slices.Equal(accounts, d.barred) {
		return
	}
	d.barred = accounts
	for _, e := range slices.Concat(d.queue, d.held) {
		d.enqueue(e)
	}
}

// Bars reports whether the account of a request is barred.
func (d *Dispatcher) Bars(r Request) bool { return slices.Contains(d.barred, r.Account) }

// Barred returns the most valuable request, if there are some and the accounts of all are barred.
func (d *Dispatcher) Barred() (first Request, barred bool) {
	if len(d.held) == 0 || len(d.jobs)+len(d.queue)+len(d.resting) > 0 {
		return first, false
	}
	return d.held[0].Request, true
}
