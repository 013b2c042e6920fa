package update

import (
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/protocol"
)

// Source is the bytes of a request.
type Source interface {
	io.ReaderAt
	io.Closer
}

// Config ties a Sender to one session.
type Config struct {
	Conn       *channel.Conn
	Transport  *http.Transport
	Dispatcher *Dispatcher
	// Open is called from several goroutines, once for each piece.
	Open func(Request) (Source, error)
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
	// pieceBytes is the size for the next pieces, which lanes read.
	pieceBytes atomic.Int64
	lanes      sync.WaitGroup
	wake       chan struct{}
}

// NewSender returns a sender. Close it after use.
func NewSender(config Config) *Sender {
	return &Sender{Config: config, transfers: map[protocol.Transfer]*transfer{},
		meter: meter{rate: firstGuess}, wake: make(chan struct{}, 1)}
}

// Wake yields a value when Step has something to do.
func (s *Sender) Wake() <-chan struct{} { return s.wake }

// Received is how many bytes the server has read in this session, and how many of
// those belong to transfers that have yet to finish.
func (s *Sender) Received() (total, unfinished int64) {
	for _, t := range s.transfers {
		unfinished += t.Received
	}
	return s.meter.total, unfinished
}

// Step ends the transfers that are all sent or broken, and brings the others in
// line with limit.
func (s *Sender) Step(now time.Time, limit int) error {
	for _, t := range s.transfers {
		if err := s.review(now, t); err != nil {
			return err
		}
	}
	s.meter.update(now, s.Dispatcher.Active() > 0)
	plan := s.Dispatcher.Plan(now, limit, s.meter.batchBytes())
	s.pieceBytes.Store(s.meter.pieceBytes(s.Dispatcher.Active()))
	for _, job := range plan.Suspend {
		if err := s.suspend(s.transfers[job.ID], nil); err != nil {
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
		if t.Yields {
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
		if t := s.transfers[o.Transfer]; t != nil && o.Received > t.Received {
			s.meter.total += o.Received - t.Received
			t.Received, t.moved = o.Received, now
		}
	}
}

// Close stops all transfers, and reports how far each is thought to have got.
func (s *Sender) Close() error {
	var outcomes []Outcome
	for _, t := range s.transfers {
		t.stop()
		if r := t.Requests[0]; len(t.Requests) == 1 {
			r.Stored = min(r.Stored+t.Received, r.Size)
			outcomes = append(outcomes, Outcome{Request: r, Verdict: protocol.VerdictGo})
		}
	}
	s.lanes.Wait()
	s.Transport.CloseIdleConnections()
	return s.Finished(outcomes)
}
