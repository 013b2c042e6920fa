package intake

import (
	"context"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
)

const (
	// Notices are taken together once they have paused for lull, or after longestBurst.
	lull, longestBurst = 100 * time.Millisecond, 400 * time.Millisecond
	// Past mostNames notices, scanning everything is cheaper.
	mostNames = 2000
	// Network file systems send no notices, so the folder is scanned now and then
	// in any case, and more often when it cannot be watched. Scans take at most
	// one part in scanShare of the time.
	rescanEvery, pollEvery = 30 * time.Second, 3 * time.Second
	scanShare              = 30
)

// notices are the names that may have changed, each with whether to read it even
// if it looks the same. The name "" is the whole folder.
type notices struct {
	mu    sync.Mutex
	names map[string]bool
	any   chan struct{}
}

func (n *notices) add(name string, suspect bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.names) >= mostNames && !suspect {
		name = ""
	}
	n.names[name] = n.names[name] || suspect
	select {
	case n.any <- struct{}{}:
	default:
	}
}

func (n *notices) take() map[string]bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	names := n.names
	n.names = map[string]bool{}
	return names
}

// wait returns after a burst of notices, or at due unless that is zero.
func (n *notices) wait(ctx context.Context, due time.Time) {
	var timeout <-chan time.Time
	if !due.IsZero() {
		timeout = time.After(time.Until(due))
	}
	var quiet, enough <-chan time.Time
	for {
		select {
		case <-n.any:
			if quiet = time.After(lull); enough == nil {
				timeout, enough = nil, time.After(longestBurst)
			}
			continue
		case <-quiet:
		case <-enough:
		case <-timeout:
		case <-ctx.Done():
		}
		return
	}
}

// poller times the scans that no notice asks for.
type poller struct {
	every time.Duration
	next  time.Time
}

func (p *poller) scanned(began time.Time) {
	p.next = time.Now().Add(max(p.every, min(scanShare*time.Since(began), 20*rescanEvery)))
}

// listen feeds notices until ctx ends.
func (in *Intake) listen(ctx context.Context, workers *sync.WaitGroup, poll *poller) {
	changed := func(name string) {
		if name == folder.RulesFile || !folder.Hidden(name) {
			in.notices.add(name, false)
		}
	}
	if in.Events != nil {
		workers.Go(func() {
			for {
				select {
				case name := <-in.Events:
					changed(name)
				case <-ctx.Done():
					return
				}
			}
		})
		return
	}
	fallBack := func(cause error) {
		if cause != nil && poll.every != pollEvery {
			in.Log.Warn("the system allows no more watches, so the folder is polled", "cause", cause, "every", pollEvery)
			poll.every, poll.next = pollEvery, time.Now().Add(pollEvery)
		}
	}
	watcher, err := in.Folder.Watch()
	if fallBack(err); err == nil {
		in.watch = func(name string) { fallBack(watcher.Add(name)) }
		workers.Go(func() { watcher.Run(ctx, changed) })
	}
}
