package update

import (
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// A batch of whole files may be longBatch times as large as one of them. That keeps a
	// long round trip busy, and gives the compressor a context.
	longBatch = 16
	// batchTenure is how long a batch is safe from being cut short.
	batchTenure = time.Second
)

// Job is a transfer as the dispatcher sees it: one large request or a batch of
// small ones.
type Job struct {
	ID       protocol.Transfer
	Requests []Request
	// Resumed says that it continues what was suspended or cut.
	Resumed bool
	// Lanes is how many connections it may use. It is 0 once it is suspended or
	// all sent, while the server's answer is awaited.
	Lanes int
	// Yields says that it sends nothing for now, and leaves the link to an urgent job.
	Yields bool
	// Received is how many of its bytes the server has read.
	Received int64

	began time.Time
	// account pays for all its requests.
	account Account
	// whole is the size up to which a file goes in one piece.
	whole int64
	// futile says that no more of it is to be sent, and hinders that a later version of
	// a file in its batch waits for its end.
	futile, hinders bool
	// express says that it is outside the count, for rightOfWay or once it is all
	// written and END has been sent.
	express, written bool
	rightOfWay       time.Duration
}

func (j *Job) remaining() int64 {
	var sum int64
	for _, r := range j.Requests {
		sum += r.Remaining()
	}
	return max(sum-j.Received, 0)
}

func (j *Job) mayCut(now time.Time, batch int64) bool {
	return now.Sub(j.began) >= batchTenure && j.remaining() > batch
}
