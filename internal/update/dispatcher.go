package update

import (
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// tenure is how long a transfer is safe from pre-emption by its own class. It
	// completes some pieces in that time, so a busy small file cannot starve it.
	tenure = 2 * time.Second
	// waitPause follows a server's "wait".
	waitPause = 500 * time.Millisecond
	// A request that fails is tried again after firstRetry, doubling to lastRetry.
	firstRetry, lastRetry = 500 * time.Millisecond, time.Minute
	// stubborn is how many refusals in a row make a request count as refused.
	stubborn = 3
)

// Dispatcher keeps the most valuable requests running on the connections that it
// is allowed. It is pure logic: events and the time go in, decisions come out.
type Dispatcher struct {
	priority Priority
	entries  map[protocol.Path]*entry
	// queue has the entries that could start now, and held those whose accounts are barred.
	queue, held queue
	barred      []Account
	// resting are the entries that wait to be tried again, none before wake.
	resting map[protocol.Path]*entry
	wake    time.Time
	jobs    []*Job
	byPath  map[protocol.Path]*Job
	lastID  protocol.Transfer
	paused  time.Time
	turns   turns
	// Spare is how many connections may be open beyond the count, for express jobs.
	Spare int
}

// NewDispatcher returns a dispatcher with an empty queue.
func NewDispatcher(priority Priority) *Dispatcher {
	return &Dispatcher{priority: priority, entries: map[protocol.Path]*entry{},
		resting: map[protocol.Path]*entry{}, byPath: map[protocol.Path]*Job{}}
}

// Request returns the request for a path, if there is one.
func (d *Dispatcher) Request(path protocol.Path) (Request, bool) {
	if e := d.entries[path]; e != nil {
		return e.Request, true
	}
	return Request{}, false
}

// Requests returns all requests, in no order.
func (d *Dispatcher) Requests() []Request {
	requests := make([]Request, 0, len(d.entries))
	for _, e := range d.entries {
		requests = append(requests, e.Request)
	}
	return requests
}

// Put queues a request in place of any other for its path.
func (d *Dispatcher) Put(r Request) {
	e := d.entries[r.Path]
	if e == nil {
		e = &entry{Request: Request{Place: r.Version.Counter}, round: d.turns.round}
		d.entries[r.Path] = e
	}
	e.dequeue()
	if e.Version != r.Version {
		*e = entry{Request: e.Request, round: e.round}
		delete(d.resting, r.Path)
		if job := d.byPath[r.Path]; job != nil && len(job.Requests) > 1 {
			job.hinders = true
		} else if !r.Appended {
			d.outdate(r.Path)
		}
	} else if e.Dormant {
		e.round = d.turns.round
	}
	r.Place, r.Overdue = e.Place, e.Overdue
	e.Request = r
	d.enqueue(e)
}

// Remove drops the request for a path, which the server no longer lacks.
func (d *Dispatcher) Remove(path protocol.Path) {
	if e := d.entries[path]; e != nil {
		e.dequeue()
		delete(d.entries, path)
		delete(d.resting, path)
		d.outdate(path)
	}
}

// outdate marks a transfer whose one file is no longer worth sending. A batch
// soon ends by itself.
func (d *Dispatcher) outdate(path protocol.Path) {
	if job := d.byPath[path]; job != nil && len(job.Requests) == 1 {
		job.futile = true
	}
}

func (d *Dispatcher) enqueue(e *entry) {
	e.dequeue()
	if !e.Dormant && d.byPath[e.Path] == nil && d.resting[e.Path] == nil {
		e.rank = d.priority.Rank(e.Request)
		if d.Bars(e.Request) {
			d.held.add(e)
		} else {
			d.queue.add(e)
		}
	}
}

// Outcome is how a job ended for one of its requests.
type Outcome struct {
	Request
	Verdict protocol.Verdict
	// Err is the server's refusal or, with VerdictGo, what broke the transfer.
	Err error
}

// Finish ends a job. Whatever the server still lacks returns to the queue.
func (d *Dispatcher) Finish(now time.Time, job *Job, outcomes []Outcome) {
	d.jobs = slices.DeleteFunc(d.jobs, func(j *Job) bool { return j == job })
	for _, o := range outcomes {
		delete(d.byPath, o.Path)
		e := d.entries[o.Path]
		if e == nil {
			continue
		}
		if o.Verdict == protocol.VerdictHave || o.Stored > e.Stored || o.Err != nil {
			e.round = d.turns.round
			d.endTurn(e)
		}
		switch {
		case e.Version != o.Version:
			e.Place = e.Version.Counter
		case o.Verdict == protocol.VerdictHave:
			e.dequeue()
			delete(d.entries, o.Path)
			continue
		case o.Verdict == protocol.VerdictWait:
			d.paused = now.Add(waitPause)
		default:
			if o.Stored > e.Stored {
				e.failures = 0
			}
			// The copies are made and counted in Stored, or they were wrong.
			e.Copies, e.Reused = nil, 0
			if e.Stored, e.resumed = o.Stored, true; o.Err != nil {
				d.rest(now, e, o.Err)
			}
		}
		d.enqueue(e)
	}
}

func (d *Dispatcher) rest(now time.Time, e *entry, cause error) {
	e.retry = now.Add(min(firstRetry<<min(e.failures, 10), lastRetry))
	e.failures++
	if e.refusal = nil; protocol.CodeOf(cause) != "" && e.failures >= stubborn {
		e.refusal = cause
	}
	if len(d.resting) == 0 || e.retry.Before(d.wake) {
		d.wake = e.retry
	}
	e.dequeue()
	d.resting[e.Path] = e
}

func (d *Dispatcher) rouse(now time.Time) {
	if len(d.resting) == 0 || now.Before(d.wake) {
		return
	}
	d.wake = now.Add(lastRetry)
	for path, e := range d.resting {
		if !now.Before(e.retry) {
			delete(d.resting, path)
			d.enqueue(e)
		} else if e.retry.Before(d.wake) {
			d.wake = e.retry
		}
	}
}

// Busy reports whether anything runs, waits or is to be tried again.
func (d *Dispatcher) Busy() bool { return len(d.jobs)+len(d.queue)+len(d.held)+len(d.resting) > 0 }

// Refused returns a refusal if all that is left to do is refused time and again.
func (d *Dispatcher) Refused() (path protocol.Path, refusal error) {
	if len(d.jobs)+len(d.queue) > 0 {
		return "", nil
	}
	for _, e := range d.resting {
		if e.refusal == nil {
			return "", nil
		}
		if refusal == nil || e.Path < path {
			path, refusal = e.Path, e.refusal
		}
	}
	return path, refusal
}
