package intake

import (
	"context"
	"sync"
	"time"
)

const (
	// Notices are taken together once they have paused for lull, or after longestBurst.
	lull, longestBurst = 100 * time.Millisecond, 400 * time.Millisecond
	// Past mostNames notices, scanning everything is cheaper.
	mostNames = 2000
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
