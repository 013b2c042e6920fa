package host

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/intake"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/lan"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/session"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/station"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
)

// Publication is the host's one folder. Close it after use.
type Publication struct {
	session.Publication
	host    *Host
	timeout time.Duration
	closed  chan struct{}
	station *station.Station
	// nearby is nil without --lan.
	nearby *lan.Server
}

// Open checks the folder and its rules, and makes it the host's.
func (h *Host) Open(o Options) (*Publication, error) {
	if err := o.Complete(); err != nil {
		return nil, err
	}
	dir, err := privacy.OpenFolder(o.Folder, h.Dir, o.Rules, h.State)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.publication != nil {
		return nil, fmt.Errorf("the agent is already publishing %s: stop it, or name another directory with --state",
			h.publication.Intake.Folder.Dir)
	}
	in, err := intake.New(intake.Config{Folder: dir, State: h.State, Spool: filepath.Join(h.Dir, "spool"),
		ConfirmDeletions: o.ConfirmDeletions, Once: o.Once, Events: h.Events, Log: h.Link.Log})
	if err != nil {
		return nil, err
	}
	if err := h.Link.Ledger.Set(o.Limits); err != nil {
		return nil, err
	}
	for _, limit := range h.Link.Ledger.Standing().Remembered(o.Limits) {
		h.Link.Log.Warn(limit)
	}
	p := &Publication{Publication: session.Publication{Intake: in, Pull: o.Mode == "pull", Listed: o.Listed, Order: o.Order, Governor: o.Governor, Disown: o.ConfirmDeletions},
		host: h, timeout: o.Timeout, closed: make(chan struct{}), station: &station.Station{Live: h.Link.Live, Log: h.Link.Log}}
	if o.RecordLimit, err = h.State.RecordLimit(o.RecordLimit); err == nil && !o.Once {
		p.station.Settings, err = station.Load(h.Dir)
	}
	if err == nil && o.LAN != "" {
		p.nearby, err = lan.Listen(lan.Config{Network: h.Link.Dialer.Network, Listen: o.LAN, Site: h.Link.Member.Grant.Site(), Intake: in, Live: h.Link.Live, Log: h.Link.Log})
	}
	if err != nil {
		return nil, err
	}
	h.Shelf.Use(dir.Dir, o.RecordLimit)
	h.publication = p
	if h.yield != nil {
		h.yield()
	}
	return h.publication, nil
}

// Close leaves the host without a folder.
func (p *Publication) Close() {
	if p.nearby != nil {
		p.nearby.Close()
	}
	p.host.mu.Lock()
	defer p.host.mu.Unlock()
	p.host.publication = nil
	close(p.closed)
}

// Run publishes until ctx ends. With Once it returns when nothing more can be
// sent, and then fails unless home has everything.
func (p *Publication) Run(ctx context.Context) error {
	p.host.linked.Lock()
	defer p.host.linked.Unlock()
	if p.timeout > 0 {
		var release context.CancelFunc
		ctx, release = context.WithTimeout(ctx, p.timeout)
		defer release()
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	parts, running := errgroup.WithContext(running)
	parts.Go(func() error { return p.Intake.Run(running) })
	parts.Go(func() error { p.station.Run(running); return nil })
	parts.Go(func() error { p.host.followTargets(running, p.Intake); return nil })
	if p.nearby != nil {
		parts.Go(func() error { return p.nearby.Run(running) })
	}
	parts.Go(func() error {
		defer stop()
		return p.host.Link.Run(running, &p.Publication)
	})
	if err := parts.Wait(); err != nil || !p.Intake.Once {
		return err
	}
	return p.verdict(ctx.Err())
}

// verdict says what a run with Once left undone; cut is why it was cut short, if it was.
func (p *Publication) verdict(cut error) error {
	s, err := p.host.Status()
	if err != nil {
		return err
	}
	if cut != nil {
		how := "was interrupted"
		if errors.Is(cut, context.DeadlineExceeded) {
			how = "timed out"
		}
		if s.Problem != "" {
			how += " (" + s.Problem + ")"
		}
		return cli.Incomplete(fmt.Errorf("publishing %s with %s pending: run it again to go on from there", how, s.Pending))
	}
	if len(s.Lost) > 0 {
		return cli.Incomplete(errors.New(status.LostFile(s.Lost[0])))
	}
	if s.Held.Files > 0 {
		first := s.Held.Examples[0]
		return cli.Incomplete(fmt.Errorf("%s, such as %s, since %s: to keep them private, list them under private in the rules; if anyone may read them, run `mobile-agent confirm`, and then this again", s.Held, first.Path, first.Reason))
	}
	if s.HeldDeletions > 0 {
		return cli.Incomplete(fmt.Errorf("%s held, in case a drive is missing or this is the wrong folder: if meant, add --confirm-deletions",
			english.Plural(int(s.HeldDeletions), "deletion is", "deletions are")))
	}
	view, _ := p.Intake.View()
	for _, skipped := range view.Skipped {
		if folder.HidesAFile(skipped.Cause) {
			return cli.Incomplete(fmt.Errorf("%s was left out (%w): mend that, or list it under ignore in %s",
				skipped.Name, skipped.Cause, folder.RulesFile))
		}
	}
	if len(s.Pictures.Withheld) > 0 {
		return cli.Incomplete(errors.New(s.Pictures.Lines()[0]))
	}
	switch report := p.host.Link.Report(); {
	case report.Mirror == "":
		p.host.Link.Log.Info("home is up to date")
	case s.Pending.Files > 0:
		return cli.Incomplete(fmt.Errorf("home is out of reach, and the mirror %q has all but what is private (%s): run this again once home or a trusted mirror is back", report.Mirror, s.Pending))
	default:
		p.host.Link.Log.Info("a mirror is up to date, and home will catch up from it", "mirror", report.Mirror, "url", report.MirrorURL)
	}
	return nil
}
