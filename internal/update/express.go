package update

import (
	"context"
	"io"
	"slices"
	"time"
)

// A small request that is far better than what runs does not wait for a connection, nor
// suspend anything. It goes express, on a spare connection, and the others pause in the
// middle of their pieces. So no more send than the count allows, and nothing is wasted.
const (
	// An express job holds at most expressBatches times a batch, and mostExpress may
	// await their answers.
	expressBatches, mostExpress = 3, 3
)

// express returns a new express job, if one is due. One that overstays loses its status,
// and then counts like any other.
func (d *Dispatcher) express(now time.Time, batch int64) *Job {
	spare, sending := min(d.Spare, mostExpress), false
	for _, job := range d.jobs {
		if job.express = job.express && (job.written || now.Before(job.began.Add(job.rightOfWay))); job.express {
			spare, sending = spare-1, sending || !job.written && job.Lanes > 0
		}
	}
	running := d.running()
	outranks := func(e *entry, bytes int64) bool {
		return bytes <= expressBatches*batch && d.Admits(e.Request) && d.priority.Preempts(e.rank, d.rank(running[0])) &&
			!slices.ContainsFunc(running, func(job *Job) bool { return !job.written && d.rank(job).compare(e.rank) >= 0 })
	}
	if spare <= 0 || sending || len(running) == 0 || len(d.queue) == 0 || now.Before(d.paused) || !outranks(d.queue[0], d.queue[0].Remaining()) {
		return nil
	}
	job := d.start(now, batch, outranks)
	job.express, job.rightOfWay = true, batchTime+time.Duration(2*float64(batchTime)*float64(job.remaining())/float64(batch))
	return job
}

// pass runs write as an express job's lane, if t is one.
func (s *Sender) pass(t *transfer, body *io.PipeWriter, write func() error) error {
	if t.rightOfWay == 0 {
		return write()
	}
	// An empty write returns when the connection is open, and has taken all before it.
	_, _ = body.Write(nil)
	passing, passed := context.WithTimeout(t.ctx, t.rightOfWay)
	defer passed()
	s.passing.Store(&passing)
	err := write()
	_, _ = body.Write(nil)
	return err
}

// givingWay is a lane's way to its connection, which it takes only while no express
// job is passing.
type givingWay struct {
	io.Writer
	sender   *Sender
	transfer *transfer
}

func (w givingWay) Write(p []byte) (written int, err error) {
	for len(p) > written && err == nil {
		if passing := w.sender.passing.Load(); passing != nil && w.transfer.rightOfWay == 0 {
			select {
			case <-(*passing).Done():
			case <-w.transfer.ctx.Done():
			}
		}
		var n int
		n, err = w.Writer.Write(p[written:min(written+chunkBytes, len(p))])
		written += n
	}
	return written, err
}
