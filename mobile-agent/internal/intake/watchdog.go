package intake

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A pass that has run for slowAfter is slow, and one that has not moved for stuckAfter is stuck.
	slowAfter, stuckAfter = 10 * time.Second, 30 * time.Second
	lookEvery             = 5 * time.Second
)

// watchdog tells when a pass takes too long, from a goroutine of its own. A pass cannot say so
// itself while it waits for a drive that does not answer.
type watchdog struct {
	report func(slow bool, stuck error)
	// steps counts the work of all passes, and at names what the last step was about.
	steps atomic.Int64
	at    atomic.Pointer[string]

	mu sync.Mutex
	// timer is nil between passes.
	timer *time.Timer
	// stepsSeen was the count at lastMoved.
	stepsSeen int64
	lastMoved time.Time
	reported  bool
}

// step notes that the pass has come to a file or a folder.
func (w *watchdog) step(name string) {
	w.at.Store(&name)
	w.steps.Add(1)
}

// Write notes that the pass has read more of a file.
func (w *watchdog) Write(p []byte) (int, error) {
	w.steps.Add(1)
	return len(p), nil
}

func (w *watchdog) start() {
	w.step("")
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(slowAfter, w.look)
}

func (w *watchdog) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer == nil {
		return
	}
	if steps := w.steps.Load(); steps != w.stepsSeen {
		w.stepsSeen, w.lastMoved = steps, time.Now()
	}
	var stuck error
	if time.Since(w.lastMoved) >= stuckAfter {
		stuck = fmt.Errorf("reading the folder is stuck at %q, so no change is published: check its drive or network share, and start the agent again", "./"+*w.at.Load())
	}
	w.reported = true
	w.report(true, stuck)
	w.timer.Reset(lookEvery)
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.timer = nil
	if w.reported {
		w.reported = false
		w.report(false, nil)
	}
}
