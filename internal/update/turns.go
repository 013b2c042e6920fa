package update

import (
	"cmp"
	"time"
)

// In each round, a request that has been passed over gets a turn. A score that merely
// grew with time would need hours to lift a large file over small ones that keep
// changing, and would then let it hold the link for as long.
//
// Even rounds are for the request that has waited longest. Odd ones, with a longTurn,
// are for those behind a higher class, so that no flood of readers takes the whole link.
const roundLength, shortTurn, longTurn = 30 * time.Second, 2 * time.Second, 15 * time.Second

// turns keeps any request from starving.
type turns struct {
	round int
	began time.Time
	// overtaker is the latest round in which a request that was started had begun to wait.
	overtaker int
	// open says that this round's turn is not over. It lasts until until, once that is set.
	open   bool
	until  time.Time
	holder *entry
	// urgent says that the turn is at the cost of an urgent request.
	urgent bool
}

func (t *turns) started(now time.Time, e *entry) {
	if e != t.holder {
		t.overtaker = max(t.overtaker, e.round)
	} else if t.until.IsZero() {
		if t.until = now.Add(shortTurn); t.round%2 == 1 && !t.urgent {
			t.until = now.Add(longTurn)
		}
	}
}

func (d *Dispatcher) takeTurns(now time.Time) {
	t := &d.turns
	if t.began.IsZero() {
		t.began = now
	}
	switch {
	case now.Sub(t.began) >= roundLength:
		d.endTurn(t.holder)
		t.round, t.began, t.open, t.until = t.round+1, now, true, time.Time{}
	case !t.until.IsZero() && !now.Before(t.until):
		t.open = false
	}
	if !t.open || t.holder != nil && d.entries[t.holder.Path] != t.holder {
		d.endTurn(t.holder)
	}
	if !t.open || t.holder != nil {
		return
	}
	t.holder, t.urgent = d.passedOver(), d.Urgent()
	if t.open = t.holder != nil; t.open {
		t.holder.Overdue = time.Duration(t.round-1-t.holder.round) * roundLength
		d.enqueue(t.holder)
	}
}

// passedOver returns a request that has waited for a whole round behind a later one, or
// behind a higher class.
func (d *Dispatcher) passedOver() (first *entry) {
	t, class := &d.turns, 0
	for _, job := range d.jobs {
		class = max(class, d.rank(job).Class)
	}
	for _, e := range d.queue {
		if e.round >= t.round-1 || e.rank.Class >= class && (t.round%2 == 1 || e.round >= t.overtaker) {
			continue
		}
		if first == nil || cmp.Or(cmp.Compare(e.round, first.round), first.rank.compare(e.rank)) < 0 {
			first = e
		}
	}
	return first
}

// endTurn does nothing unless e has the turn.
func (d *Dispatcher) endTurn(e *entry) {
	if e == nil || e != d.turns.holder {
		return
	}
	d.turns.holder = nil
	e.Overdue = 0
	if e.queue != nil {
		d.enqueue(e)
	}
}
