package update

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/protocol"
)

var (
	errStalled    = errors.New("the server has received nothing for 30 s")
	errIncomplete = errors.New("not all pieces arrived")
)

// transfer is a job on the wire.
type transfer struct {
	*Job
	ctx  context.Context
	stop context.CancelFunc
	work work
	// unanswered counts the messages whose OFFSET is yet to come.
	unanswered int
	// moved is when the server last received something; zero before "go".
	moved time.Time
	ended bool
	// files is the server's last word on each version, and failure what broke the transfer.
	files   map[protocol.Version]protocol.FileOffset
	failure error
}

func (t *transfer) message() protocol.Start {
	m := protocol.Start{Transfer: t.ID}
	for _, r := range t.Requests {
		m.Versions = append(m.Versions, r.Version)
	}
	return m
}

func (s *Sender) ask(t *transfer, m protocol.Message) error {
	t.unanswered++
	return s.Conn.Send(m)
}

func (s *Sender) log(event string, t *transfer, offset int64) {
	s.Log.Info(event, "path", t.Requests[0].Path, "offset", offset, "files", len(t.Requests))
}

// start sends START or RESTART.
func (s *Sender) start(job *Job) error {
	t := &transfer{Job: job, files: map[protocol.Version]protocol.FileOffset{}}
	t.ctx, t.stop = context.WithCancel(s.Conn.Context())
	s.transfers[t.ID] = t
	if t.Resumed {
		return s.ask(t, new(protocol.Restart(t.message())))
	}
	return s.ask(t, new(t.message()))
}

// suspend drops the data connections and sends SUSPEND.
func (s *Sender) suspend(t *transfer, failure error) error {
	t.stop()
	t.Lanes, t.failure = 0, failure
	return s.ask(t, &protocol.Suspend{Transfer: t.ID})
}

// review sends END once all is sent, and suspends a transfer that broke.
func (s *Sender) review(now time.Time, t *transfer) error {
	if t.Lanes == 0 || t.moved.IsZero() {
		return nil
	}
	switch sent, failure := t.work.state(); {
	case failure != nil:
		return s.suspend(t, failure)
	case sent:
		t.Lanes, t.ended = 0, true
		return s.ask(t, new(protocol.End(t.message())))
	case t.Yields:
		t.moved = now
	case now.Sub(t.moved) > channel.Silence:
		return s.suspend(t, errStalled)
	}
	return nil
}

// Offset takes the server's answer to START, RESTART, SUSPEND or END.
func (s *Sender) Offset(now time.Time, o *protocol.Offset) error {
	t := s.transfers[o.Transfer]
	if t == nil || t.unanswered == 0 {
		return nil
	}
	s.Progress(now, *o)
	for _, f := range o.Files {
		t.files[f.Version] = f
	}
	if t.unanswered--; t.unanswered > 0 || t.Lanes > 0 && s.begin(now, t) {
		return nil
	}
	t.stop()
	delete(s.transfers, t.ID)
	outcomes := t.outcomes()
	if first := outcomes[0]; first.Verdict == protocol.VerdictHave {
		s.log("stored", t, first.Size)
	} else if first.Verdict == protocol.VerdictGo && !t.ended {
		s.log("suspend", t, t.files[first.Version].Offset)
	}
	s.Dispatcher.Finish(now, t.Job, outcomes)
	return s.Finished(outcomes)
}

// begin hands the lanes what the server lacks, and reports whether it said "go".
func (s *Sender) begin(now time.Time, t *transfer) bool {
	var spans []span
	going := map[protocol.Digest]bool{} // Equal files travel once.
	for i, r := range t.Requests {
		if f := t.files[r.Version]; f.Verdict == protocol.VerdictGo && !going[r.Digest] {
			going[r.Digest] = true
			t.Requests[i].Stored = stored(r, f)
			for _, lacking := range f.Lacking {
				spans = append(spans, span{t.Requests[i], lacking})
			}
		}
	}
	if len(going) == 0 {
		return false
	}
	t.moved = now
	t.work.fill(spans)
	event := "start"
	if t.Resumed {
		event = "restart"
	}
	s.log(event, t, t.files[t.Requests[0].Version].Offset)
	return true
}

func stored(r Request, f protocol.FileOffset) int64 {
	for _, lacking := range f.Lacking {
		r.Size -= lacking.Length
	}
	return r.Size
}

func (t *transfer) outcomes() []Outcome {
	outcomes := make([]Outcome, len(t.Requests))
	for i, r := range t.Requests {
		f := t.files[r.Version]
		o := Outcome{Request: r, Verdict: f.Verdict}
		switch f.Verdict {
		case protocol.VerdictHave, protocol.VerdictWait:
		case protocol.VerdictGo:
			o.Stored, o.Err = stored(r, f), cmp.Or(t.work.unreadable(r.Version), t.failure)
			if o.Err == nil && t.ended {
				o.Err = errIncomplete
			}
		default:
			o.Verdict, o.Stored = protocol.VerdictRefused, 0
			o.Err = cmp.Or(f.Error, protocol.Errorf(protocol.CodeBadMessage, "the server's answer %q is not understood", f.Verdict))
		}
		outcomes[i] = o
	}
	return outcomes
}
