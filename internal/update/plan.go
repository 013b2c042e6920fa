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
	suspend := func(job *Job) {
		job.Lanes = 0
		plan.Suspend = append(plan.Suspend, job)
	}
	for _, job := range d.running() {
		if job.obsolete {
			suspend(job)
		}
	}
	for d.Active() > limit {
		if !d.narrow() {
			suspend(d.running()[0])
		}
	}
	for len(d.queue) > 0 && limit > 0 && !now.Before(d.paused) && !d.yields(d.queue[0].rank) {
		if d.Active() == limit && !d.narrow() {
			least := d.running()[0]
			if !d.preempts(now, least, batch) {
				break
			}
			suspend(least)
		}
		plan.Start = append(plan.Start, d.start(now, batch))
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

// Active is how many connections are given out.
func (d *Dispatcher) Active() (lanes int) {
	for _, job := range d.jobs {
		lanes += job.Lanes
	}
	return lanes
}

// Urgent reports whether an urgent request has a connection.
func (d *Dispatcher) Urgent() bool { return slices.ContainsFunc(d.jobs, d.urgent) }

func (d *Dispatcher) urgent(job *Job) bool {
	e := d.entries[job.Requests[0].Path]
	return job.Lanes > 0 && e != nil && e.Urgent
}

// running returns the jobs that hold connections, the least valuable first.
func (d *Dispatcher) running() []*Job {
	running := slices.DeleteFunc(slices.Clone(d.jobs), func(j *Job) bool { return j.Lanes == 0 })
	slices.Reverse(running) // Of equals, the newest gives way.
	slices.SortStableFunc(running, func(a, b *Job) int { return d.rank(a).compare(d.rank(b)) })
	return running
}

// rank is that of a job's first request, as things stand now.
func (d *Dispatcher) rank(job *Job) Rank {
	r := job.Requests[0]
	if e := d.entries[r.Path]; e != nil {
		r.Accesses, r.Updates, r.Urgent, r.Awaited = e.Accesses, e.Updates, e.Urgent, e.Awaited
	}
	r.Stored += job.Received
	return d.priority.Rank(r)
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

// preempts spares a job that is nearly done, or has just begun.
func (d *Dispatcher) preempts(now time.Time, job *Job, batch int64) bool {
	waiting, running := d.queue[0].rank, d.rank(job)
	return d.priority.Preempts(waiting, running) && job.remaining() > batch &&
		(waiting.Class > running.Class || now.Sub(job.began) >= tenure)
}

func (d *Dispatcher) start(now time.Time, batch int64) *Job {
	d.lastID++
	job := &Job{ID: d.lastID, Lanes: 1, began: now}
	for class := d.queue[0].rank.Class; len(d.queue) > 0 && len(job.Requests) < protocol.MaxEntries; {
		e := d.queue[0]
		if batch -= e.Remaining(); len(job.Requests) > 0 && (batch < 0 || e.rank.Class != class) {
			break
		}
		d.queue.remove(e)
		d.byPath[e.Path] = job
		job.Requests = append(job.Requests, e.Request)
		job.Resumed = job.Resumed || e.resumed || e.Stored > 0
	}
	d.jobs = append(d.jobs, job)
	return job
}
