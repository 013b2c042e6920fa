package session

import (
	"sync"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// receipts finds out what a server has heard, so that the agent knows when it may hang up, and
// later whether it must connect. A server answers each ANNOUNCE that leaves nothing untold with
// a STATS that has Told, once it has dealt with that and all before it.
//
// The announcer calls prepare and stamp, and the session the other methods.
type receipts struct {
	ledger *budget.Ledger
	state  *state.State
	server state.Server
	// wake tells the announcer that an ANNOUNCE is asked for.
	wake wakeup.Call

	mu sync.Mutex
	// asked counts the calls of ask. The latest ANNOUNCE followed sent of them, and the latest receipt answered.
	asked, sent, answered int
	// next is for the ANNOUNCE that is being put together, and awaited are for those that have no answer yet.
	next    receipt
	awaited []receipt
}

// receipt is what a server will have heard once it has answered an ANNOUNCE.
type receipt struct {
	asked int
	state.Heard
}

// newReceipts counts the session's first ANNOUNCE as asked for.
func newReceipts(ledger *budget.Ledger, st *state.State, server state.Server) *receipts {
	return &receipts{ledger: ledger, state: st, server: server, wake: wakeup.New(), asked: 1, sent: 1}
}

// ask has the announcer send an ANNOUNCE, even if no file has changed.
func (r *receipts) ask() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked++
	r.wake.Wake()
}

// settled reports whether the server has answered all that was asked for or sent.
func (r *receipts) settled() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.answered == r.asked && len(r.awaited) == 0
}

// prepare is called before the versions of an ANNOUNCE are read. It reports whether one is asked for.
func (r *receipts) prepare() (asked bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	withdrawals, err := r.state.Withdrawals()
	r.next = receipt{asked: r.asked, Heard: state.Heard{Withdrawals: withdrawals.Made()}}
	return r.asked > r.sent, err
}

// stamp adds the budget's waits to an ANNOUNCE that is about to be sent, and notes what it says.
func (r *receipts) stamp(m *protocol.Announce) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	standing := r.ledger.Standing()
	m.Waits = standing.Waits()
	r.sent = max(r.sent, r.next.asked)
	if !m.More {
		r.next.Positions = m.Positions
		r.next.Listed = m.Listed
		r.next.ChangesWait = standing.WaitEnds().Changes
		r.awaited = append(r.awaited, r.next)
	}
	// Home may act on a permission although its answer never comes.
	return r.record(func(h *state.Heard) {
		h.Positions = h.Positions || m.Positions
		h.Listed = h.Listed || m.Listed
	})
}

// hear takes a STATS.
func (r *receipts) hear(m *protocol.Stats) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !m.Told || len(r.awaited) == 0 {
		return nil
	}
	answered := r.awaited[0]
	r.awaited = r.awaited[1:]
	r.answered = answered.asked
	for _, later := range r.awaited {
		answered.Positions = answered.Positions || later.Positions
		answered.Listed = answered.Listed || later.Listed
	}
	return r.record(func(h *state.Heard) { *h = answered.Heard })
}

// record changes what the state says that home has heard. The word of a mirror does not count. The caller holds r.mu.
func (r *receipts) record(change func(*state.Heard)) error {
	withdrawals, err := r.state.Withdrawals()
	if err != nil || r.server.Mirror {
		return err
	}
	heard := withdrawals.Heard
	change(&heard)
	if heard == withdrawals.Heard {
		return nil
	}
	err = r.state.SetHeard(heard)
	if database.IsFull(err) {
		return nil // Withdrawals must travel all the same, and the next receipt tries again.
	}
	return err
}
