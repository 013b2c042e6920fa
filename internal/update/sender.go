package update

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/protocol"
)

// Source is the bytes of a request.
type Source interface {
	io.ReaderAt
	io.Closer
}

// Conn is the way to the server that receives.
type Conn interface {
	Send(protocol.Message) error
	Context() context.Context
}

// Config ties a Sender to one session.
type Config struct {
	Conn Conn
	// URL is where data requests go, and Token what they bear.
	URL, Token string
	Transport  *http.Transport
	Dispatcher *Dispatcher
	// Guess is the link's rate until that is measured, in bytes a second, if it is known to be fast.
	Guess float64
	// Budget is nil if bytes cost nothing.
	Budget Budget
	// Open is called from several goroutines, once for each piece.
	Open func(Request) (Source, error)
	// Started is told of each transfer as it begins.
	Started func([]Request) error
	// Finished is told how each transfer ended.
	Finished func([]Outcome) error
	Log      *slog.Logger
}

// Sender carries out the dispatcher's plans. One goroutine calls its methods:
// Step after anything has happened, and a few times a second while the dispatcher
// is busy. An error from any of them ends the session.
type Sender struct {
	Config
	transfers map[protocol.Transfer]*transfer
	meter     meter
	// used is when connections were last opened or used.
	used time.Time
	// pieceBytes is the size for the next pieces, which lanes read.
	pieceBytes atomic.Int64
	// passing ends when the latest express job has passed.
	passing atomic.Pointer[context.Context]
	packer  packer
	bodies  bodies
	lanes   sync.WaitGroup
	wake    wakeup.Call
}

// NewSender returns a sender. Close it after use.
func NewSender(config Config) *Sender {
	s := &Sender{Config: config, transfers: map[protocol.Transfer]*transfer{},
		meter: meter{rate: max(config.Guess, firstGuess), shrink: 1}, wake: wakeup.New()}
	s.bodies.limit.Store(mostBody)
	if s.Budget == nil {
		s.Budget = free{}
	}
	return s
}

// Wake yields a value when Step has something to do.
func (s *Sender) Wake() <-chan struct{} { return s.wake }

// Rate is how many bytes of files reach the server in a second, and how many bytes on the
// wire that takes. Both are 0 until they are measured.
func (s *Sender) Rate() (files, wire float64) { return s.meter.steady, s.meter.steadyWire }

// NextGuess is the Guess for a later sender on the same link.
func (s *Sender) NextGuess() float64 { return s.meter.rate }

// Received is how many bytes the server has read in this session, and how many bytes
// of files it has of the transfers that have yet to finish.
func (s *Sender) Received() (total, unfinished int64) {
	for _, t := range s.transfers {
		unfinished += t.Received
	}
	return s.meter.total.wire, unfinished
}

// Step ends the transfers that are all sent or broken, and brings the others in
// line with limit.
func (s *Sender) Step(now time.Time, limit int) error {
	for _, t := range s.transfers {
		if err := s.review(now, t); err != nil {
			return err
		}
	}
	s.meter.update(now, slices.ContainsFunc(s.Dispatcher.jobs, func(j *Job) bool { return j.Lanes > 0 }))
	plan := s.Dispatcher.Plan(now, limit, s.batchBytes())
	s.pieceBytes.Store(s.meter.pieceBytes(s.Dispatcher.Active()))
	s.packer.slow.Store(s.meter.rate < slowLink)
	for _, job := range plan.Suspend {
		if err := s.windDown(now, s.transfers[job.ID]); err != nil {
			return err
		}
	}
	for _, job := range plan.Start {
		if err := s.start(job); err != nil {
			return err
		}
	}
	for _, t := range s.transfers {
		lanes := t.Lanes
		if t.Yields || !t.eager && !t.answered {
			lanes = 0
		}
		for range t.work.resize(lanes) {
			s.lanes.Go(func() { s.runLane(t) })
		}
	}
	return nil
}

// Progress takes the acknowledgements that ride on STATS.
func (s *Sender) Progress(now time.Time, offsets ...protocol.Offset) {
	for _, o := range offsets {
		if t := s.transfers[o.Transfer]; t != nil && o.Received > t.wire {
			s.meter.total.wire += o.Received - t.wire
			s.meter.total.decoded += o.Decoded - t.Received
			t.wire, t.Received, t.moved = o.Received, o.Decoded, now
		}
	}
}

// Close stops all transfers, and reports how far each is thought to have got.
func (s *Sender) Close() error {
	var outcomes []Outcome
	for _, t := range s.transfers {
		t.stop()
		if r := t.Requests[0]; len(t.Requests) == 1 {
			r.Stored = min(r.Size-r.Remaining()+t.Received, r.Size)
			outcomes = append(outcomes, Outcome{Request: r, Verdict: protocol.VerdictGo})
		}
	}
	s.lanes.Wait()
	return s.Finished(outcomes)
}
