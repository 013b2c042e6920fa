package update

import (
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// Plan is what the dispatcher decided. Besides, the Lanes and Yields of any job may have changed.
type Plan struct {
	// Suspend comes first: it frees the connections that Start needs.
	Suspend, Start []*Job
}

// Plan shares limit connections out. Small requests travel together, up to batch
// bytes; a large one gets several connections when nothing else needs them.
func (d *Dispatcher) Plan(now time.Time, limit int, batch int64) (plan Plan) {
	d.rouse(now)
	d.takeTurns(now)
	suspend := func(job *Job) {
		job.Lanes = 0
		plan.Suspend = append(plan.Suspend, job)
	}
	for _, job := range d.jobs {
		if job.Lanes > 0 && d.Bars(job.Requests[0]) {
			suspend(job)
		}
	}
	for _, job := range d.running() {
		if job.futile || job.hinders && job.mayCut(now, batch) {
			suspend(job)
		}
	}
	if job := d.express(now, batch); job != nil {
		plan.Start = append(plan.Start, job)
	}
	for d.Active() > limit {
		if !d.narrow() {
			suspend(d.running()[0])
		}
	}
	for len(d.queue) > 0 && limit > 0 && !now.Before(d.paused) && d.Admits(d.queue[0].Request) {
		if d.Active() == limit && !d.narrow() {
			least := d.running()[0]
			if !d.preempts(now, least, batch) {
				break
			}
			suspend(least)
		}
		plan.Start = append(plan.Start, d.start(now, batch, func(*entry, int64) bool { return true }))
	}
	if len(d.queue) > 0 && now.Before(d.paused) {
		limit = d.Active() // A connection that was freed for it stays free, until the server has seen it close.
	}
	d.spread(limit, batch, func(job *Job) bool {
		if slices.Contains(plan.Start, job) {
			return false
		}
		suspend(job)
		return true
	})
	return plan
}

// spread gives spare connections to large jobs. An urgent one also takes those of
// the jobs that yield to it, as far as suspend agrees.
func (d *Dispatcher) spread(limit int, batch int64, suspend func(*Job) bool) {
	running := d.running()
	for _, job := range running {
		job.Yields = d.yields(d.rank(job))
	}
	for _, job := range slices.Backward(running) {
		lacking := func() int { return min(limit, int(job.remaining()/batch)) - job.Lanes }
		if job.Yields {
			continue
		}
		for _, lesser := range running {
			for lesser.Yields && lesser.Lanes > 0 && limit-d.Active() < lacking() {
				if lesser.Lanes > 1 {
					lesser.Lanes--
				} else if !suspend(lesser) {
					break
				}
			}
		}
		job.Lanes += max(0, min(limit-d.Active(), lacking()))
	}
}

// yields reports whether work of this rank must leave the link to an urgent job.
// Connections share a link evenly, so having one of them is not going first.
func (d *Dispatcher) yields(rank Rank) bool {
	return slices.ContainsFunc(d.jobs, func(job *Job) bool {
		return d.urgent(job) && d.rank(job).Class > rank.Class && d.priority.Preempts(d.rank(job), rank)
	})
}

// Admits reports whether anything may be sent for a request now.
func (d *Dispatcher) Admits(r Request) bool {
	return !d.Bars(r) && !d.yields(d.priority.Rank(r))
}

// Precedes reports whether a goes before b.
func (d *Dispatcher) Precedes(a, b Request) bool {
	return order(d.priority.Rank(a), d.priority.Rank(b), a.Place, b.Place) < 0
}

// Active is how many connections are given out, within the count.
func (d *Dispatcher) Active() (lanes int) {
	for _, job := range d.jobs {
		if !job.express {
			lanes += job.Lanes
		}
	}
	return lanes
}

// Urgent reports whether an urgent request has a connection.
func (d *Dispatcher) Urgent() bool { return slices.ContainsFunc(d.jobs, d.urgent) }

func (d *Dispatcher) urgent(job *Job) bool {
	e := d.entries[job.Requests[0].Path]
	return job.Lanes > 0 && e != nil && e.Urgent
}

// running returns the jobs that hold connections within the count, the least valuable first.
func (d *Dispatcher) running() []*Job {
	running := slices.DeleteFunc(slices.Clone(d.jobs), func(j *Job) bool { return j.Lanes == 0 || j.express })
	slices.Reverse(running) // Of equals, the newest gives way.
	slices.SortStableFunc(running, func(a, b *Job) int { return d.rank(a).compare(d.rank(b)) })
	return running
}

func (d *Dispatcher) rank(job *Job) Rank {
	r, _ := d.sending(job)
	return d.priority.Rank(r)
}

// sending returns the request that a job has got to, as things stand now, and those after it.
func (d *Dispatcher) sending(job *Job) (r Request, rest []Request) {
	requests, received := job.Requests, job.Received
	for len(requests) > 1 && received >= requests[0].Remaining() {
		requests, received = requests[1:], received-requests[0].Remaining()
	}
	r = requests[0]
	if e := d.entries[r.Path]; e != nil {
		r.Accesses, r.Updates, r.Urgent, r.Awaited, r.Overdue = e.Accesses, e.Updates, e.Urgent, e.Awaited, e.Overdue
	}
	r.Stored = r.Size - r.Remaining() + received
	return r, requests[1:]
}

// Outlook returns up to n requests in the order in which they should arrive, and
// how many of them are being sent.
func (d *Dispatcher) Outlook(n int) (requests []Request, running int) {
	express := slices.DeleteFunc(slices.Clone(d.jobs), func(j *Job) bool { return !j.express })
	for _, job := range slices.Backward(append(d.running(), express...)) {
		r, rest := d.sending(job)
		requests = append(append(requests, r), rest...)
	}
	requests = requests[:min(n, len(requests))]
	running = len(requests)
	for _, e := range d.queue.top(n - running) {
		requests = append(requests, e.Request)
	}
	for _, e := range d.held.top(n - len(requests)) {
		requests = append(requests, e.Request)
	}
	return requests, running
}

// narrow takes a connection from a job that has several, if there is one.
func (d *Dispatcher) narrow() bool {
	for _, job := range d.running() {
		if job.Lanes > 1 {
			job.Lanes--
			return true
		}
	}
	return false
}

// preempts spares a job that is nearly done, or has just begun. A batch ends between
// two files, which costs so little that any better request may end it.
func (d *Dispatcher) preempts(now time.Time, job *Job, batch int64) bool {
	waiting, running := d.queue[0].rank, d.rank(job)
	if len(job.Requests) > 1 && job.mayCut(now, batch) && waiting.compare(running) > 0 {
		return true
	}
	return d.priority.Preempts(waiting, running) && job.remaining() > batch &&
		(waiting.Class > running.Class || now.Sub(job.began) >= tenure)
}

// start takes the best request, and as many of the next as fit and make a batch. Readers get
// a whole file as it arrives and any other only at END, so only whole files make a long one.
func (d *Dispatcher) start(now time.Time, batch int64, fits func(e *entry, bytes int64) bool) *Job {
	d.lastID++
	job := &Job{ID: d.lastID, Lanes: 1, began: now, account: d.queue[0].Account, whole: min(batch, protocol.MaxPieceBytes)}
	var bytes int64
	runs, most := 0, longBatch*batch
	for class := d.queue[0].rank.Class; len(d.queue) > 0 && len(job.Requests) < protocol.MaxEntries; {
		e := d.queue[0]
		if bytes += e.Remaining(); !e.untouched() || e.Size > job.whole {
			most = batch
		}
		for _, c := range e.Copies {
			runs += len(c.Runs)
		}
		if len(job.Requests) > 0 && (bytes > most || runs > protocol.MaxRuns || e.rank.Class != class || e.Account != job.account || !fits(e, bytes)) {
			break
		}
		e.dequeue()
		d.byPath[e.Path] = job
		d.turns.started(now, e)
		job.Requests = append(job.Requests, e.Request)
		job.Resumed = job.Resumed || e.resumed || e.Stored > 0
	}
	d.jobs = append(d.jobs, job)
	return job
}
