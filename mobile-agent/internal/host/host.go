// Package host is the running agent: one link to home, whatever is live, and at
// most one published folder.
package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/intake"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/record"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/session"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
)

// Host is safe for concurrent use.
type Host struct {
	Link  *session.Link
	State *state.State
	Shelf *record.Shelf
	// Dir is the state directory.
	Dir string
	// Events, unless nil, replaces the system's notices of change in the folder.
	Events <-chan string

	// linked is held by whoever runs the link.
	linked sync.Mutex

	mu          sync.Mutex
	publication *Publication
	// yield makes Follow let go of the link.
	yield context.CancelFunc
}

// Follow keeps the link up whenever no folder is published, since live resources
// need home's directory of neighbors. It returns when ctx ends or home refuses.
func (h *Host) Follow(ctx context.Context) (err error) {
	for ctx.Err() == nil && err == nil {
		turn, yield := context.WithCancel(ctx)
		h.mu.Lock()
		p := h.publication
		h.yield = yield
		h.mu.Unlock()
		if p == nil {
			h.linked.Lock()
			err = h.Link.Run(turn, nil)
			h.linked.Unlock()
		} else {
			select {
			case <-p.closed:
			case <-ctx.Done():
			}
		}
		yield()
	}
	return err
}

func (h *Host) published() (*Publication, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.publication == nil {
		return nil, errors.New("no folder is being published: run mobile-agent publish FOLDER")
	}
	return h.publication, nil
}

// Intake returns that of the published folder.
func (h *Host) Intake() (*intake.Intake, error) {
	p, err := h.published()
	if err != nil {
		return nil, err
	}
	return p.Intake, nil
}

// Status describes the agent as it stands.
func (h *Host) Status() (status.Status, error) {
	s, err := status.Stored(h.Link.Member, h.State, h.Link.Ledger)
	report := h.Link.Report()
	s.Running, s.Online, s.Connections, s.Live = true, report.Online, report.Connections, h.Link.Live.Status()
	if s.Governor = report.Governor; report.Queue != nil {
		s.Queue = report.Queue
	}
	s.URL, s.HomeURL = cmp.Or(report.SiteURL, s.URL), cmp.Or(report.HomeURL, s.HomeURL)
	if s.Inherited = report.Inherited; report.Online {
		s.Mirror, s.MirrorURL = report.Mirror, report.MirrorURL
		s.AwaitingMirrors = report.Coming
	}
	if report.Online && report.Public && err == nil {
		var waiting bool
		if waiting, err = h.State.OwesPrivate(); waiting {
			s.Problem = "private files wait for home, or for a mirror that is trusted with them"
		}
	}
	s.Pending.Bytes = max(s.Pending.Bytes-report.Arrived, 0)
	s.Uplink.Live, s.Uplink.Uploads = h.Link.Uplink.Sent()
	if pace := h.Link.Uplink.State(); pace.Protecting && s.Connections.Active > 0 {
		s.Uplink.Delay = new(pace.Queue.Milliseconds())
	}
	problem := report.Problem
	s.Folder = ""
	if p, none := h.published(); none == nil {
		in := p.Intake
		if s.Faults = append(s.Faults, p.station.Faults()...); p.nearby != nil {
			s.LANURL = p.nearby.URL + "/" + string(s.Site) + "/"
		}
		view, _ := in.View()
		s.Folder, s.Scanning, s.Paused, problem = in.Folder.Dir, !view.Idle && view.Problem == nil, view.Paused, cmp.Or(view.Stuck, view.Problem, problem)
		s.SlowScan, s.Changing = view.Slow && view.Known && view.Stuck == nil, status.NewChanging(view.Changing)
		s.Scanning = s.Scanning || view.Slow
		s.Held.AddIgnored(view.Ignored)
		s.Queue, s.Resting = slices.Clone(s.Queue), view.Resting
		for i, q := range s.Queue {
			s.Queue[i].Hurried = in.Hurried(q.Path)
			s.Queue[i].Urgent = q.Urgent || s.Queue[i].Hurried
		}
		for _, skipped := range view.Skipped {
			s.Skipped = append(s.Skipped, status.Skipped{Path: skipped.Name, Cause: skipped.Cause.Error()})
		}
	}
	if problem != nil {
		s.Problem = problem.Error()
	}
	s.Conclude()
	return s, err
}
