// Package update brings a server's copies up to date. It holds the queue, the
// dispatcher that starts and suspends transfers, and the transfer that speaks the
// protocol. What is worth most, and how many connections may run, is the caller's
// to say.
package update

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// Request is a version that a server lacks, and what is known of its worth.
type Request struct {
	protocol.Entry
	// Source is the caller's name for the bytes.
	Source string
	// Stored is how many of them the server holds.
	Stored int64
	// Doubted says that it may hold some although Stored is 0.
	Doubted bool
	// Copies say how the server can make Reused of them from what else it holds.
	Copies            []protocol.Copy
	Reused            int64
	Accesses, Updates float64
	// Urgent is the publisher's wish. Awaited says that a reader is waiting.
	Urgent, Awaited bool
	// Account is the part of the caller's budget that pays for it.
	Account Account
	// Previewed says that it needs no preview any more.
	Previewed bool
	// Dormant keeps the request out of the queue until a reader asks.
	Dormant bool
	// Appended says that the path's previous version is a prefix of this one, so a
	// transfer of that one can still succeed.
	Appended bool
	// Place is the counter of the oldest change to the path that is still to be
	// sent. The dispatcher sets it.
	Place int64
	// Overdue, unless 0, is how long it had been passed over when it was given a turn.
	// The dispatcher sets it.
	Overdue time.Duration
}

// Remaining is how many bytes are still to send.
func (r Request) Remaining() int64 { return max(r.Size-max(r.Stored, r.Reused), 0) }

// untouched says that all of the file is to be sent.
func (r Request) untouched() bool { return r.Stored == 0 && len(r.Copies) == 0 && !r.Doubted }

// Rank orders requests: the higher Class first, then the higher Score.
type Rank struct {
	Class int
	Score float64
}

func (r Rank) compare(o Rank) int {
	return cmp.Or(cmp.Compare(r.Class, o.Class), cmp.Compare(r.Score, o.Score))
}

// Priority says what goes first.
type Priority interface {
	Rank(Request) Rank
	// Preempts reports whether a waiting request is worth suspending a running one.
	Preempts(waiting, running Rank) bool
}

// entry is the latest request for a path.
type entry struct {
	Request
	rank Rank
	// index is its place in queue, which is nil while it is in none.
	queue *queue
	index int
	// round is the one in which it began to wait, or last moved.
	round int
	// resumed says that a transfer of this version was stopped.
	resumed bool
	// failures counts the attempts in a row that came to nothing; refusal is the
	// server's reason for the last, if it gave one.
	failures int
	refusal  error
	retry    time.Time
}

// queue holds entries that wait, the most valuable on top.
type queue []*entry

func (q *queue) add(e *entry) { heap.Push(q, e) }

func (e *entry) dequeue() {
	if e.queue != nil {
		heap.Remove(e.queue, e.index)
	}
}

// top returns the first n entries in order, and leaves q as it is.
func (q queue) top(n int) (best []*entry) {
	for next := []int{0}; len(best) < min(n, len(q)); {
		i := slices.MinFunc(next, func(i, j int) int { return q.compare(i, j) })
		best, next = append(best, q[i]), slices.DeleteFunc(next, func(j int) bool { return j == i })
		for child := 2*i + 1; child < min(2*i+3, len(q)); child++ {
			next = append(next, child)
		}
	}
	return best
}

func (q queue) Len() int { return len(q) }

func (q queue) Less(i, j int) bool { return q.compare(i, j) < 0 }

func (q queue) compare(i, j int) int { return order(q[i].rank, q[j].rank, q[i].Place, q[j].Place) }

// order is negative if a goes first: the higher rank, and of equals the earlier place.
func order(a, b Rank, placeA, placeB int64) int {
	return cmp.Or(b.compare(a), cmp.Compare(placeA, placeB))
}

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *queue) Push(x any) {
	e := x.(*entry)
	e.queue, e.index = q, len(*q)
	*q = append(*q, e)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], e.queue = nil, nil
	*q = (*q)[:last]
	return e
}
