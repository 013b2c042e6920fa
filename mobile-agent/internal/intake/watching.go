package intake

import (
	"context"
	"errors"
	"log/slog"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
)

const (
	// Notices can go missing, so the folder is scanned now and then in any case,
	// and more often when it cannot be watched. Scans take at most one part in
	// scanShare of the time.
	rescanEvery, pollEvery = 30 * time.Second, 3 * time.Second
	scanShare              = 30
)

var errNoNotices = errors.New("its file system sends no notices of change")

// watcher is a folder.Watcher.
type watcher interface {
	Add(name string) error
	Run(ctx context.Context, changed func(name string, appeared bool))
}

// poller times the scans that no notice asks for.
type poller struct {
	log   *slog.Logger
	every time.Duration
	next  time.Time
	// heard says that a notice has come.
	heard atomic.Bool
	// atStart is how much was recorded before the first rescan, which needed no notice.
	atStart   int
	rescanned bool
}

func (p *poller) due(now time.Time, recorded int) bool {
	if now.Before(p.next) {
		return false
	}
	if !p.rescanned && !p.next.IsZero() {
		p.atStart, p.rescanned = recorded, true
	}
	return true
}

func (p *poller) scanned(began time.Time) {
	p.next = time.Now().Add(max(p.every, min(scanShare*time.Since(began), 20*rescanEvery)))
}

// checkNotices falls back to polling if changes are found and none was ever
// notified, as on a network file system.
func (p *poller) checkNotices(recorded int) {
	if p.rescanned && recorded > p.atStart && !p.heard.Load() {
		p.fallBack(errNoNotices)
	}
}

func (p *poller) fallBack(cause error) {
	if p.every != pollEvery {
		p.log.Warn("the folder is polled", "cause", cause, "every", pollEvery)
		p.every, p.next = pollEvery, time.Now().Add(pollEvery)
	}
}

// listen feeds notices until ctx ends.
func (in *Intake) listen(ctx context.Context, workers *sync.WaitGroup, poll *poller) {
	changed := func(name string, appeared bool) {
		poll.heard.Store(true)
		if name != folder.RulesFile && folder.LooksLikeRules(path.Base(name)) {
			// Rules in the wrong place concern the whole of their folder.
			parent, _ := path.Split(name)
			name, appeared = strings.TrimSuffix(parent, "/"), false
		}
		if name == folder.RulesFile || !folder.Hidden(name) {
			hint := touched
			if appeared {
				hint = movedIn
			}
			in.notices.add(name, hint)
		}
	}
	if in.Folder.RulesAreElsewhere() {
		workers.Go(func() { in.pollRules(ctx) })
	}
	if in.Events != nil {
		workers.Go(func() { relay(ctx, in.Events, changed) })
		return
	}
	check := func(err error) {
		if err != nil {
			poll.fallBack(err)
		}
	}
	watcher, err := in.newWatcher()
	if check(err); err == nil {
		in.watch = func(name string) { check(watcher.Add(name)) }
		workers.Go(func() { watcher.Run(ctx, changed) })
	}
}

// pollRules notices changes to rules that lie outside the folder.
func (in *Intake) pollRules(ctx context.Context) {
	for seen := ""; ctx.Err() == nil; backoff.Sleep(ctx, quietRules/2) {
		if stamp := in.Folder.RulesStamp(); stamp != seen {
			seen = stamp
			in.notices.wake()
		}
	}
}

func relay(ctx context.Context, events <-chan string, changed func(name string, appeared bool)) {
	for {
		select {
		case name, open := <-events:
			if !open {
				return
			}
			changed(name, false)
		case <-ctx.Done():
			return
		}
	}
}
