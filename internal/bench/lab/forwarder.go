package lab

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/linkmodel"
)

// forwarder is the state of the link.
type forwarder struct {
	running  sync.WaitGroup
	stopping atomic.Bool

	mu       sync.Mutex
	link     *linkmodel.Link
	start    time.Time
	tap      tap
	lateness Lateness
}

func newForwarder(config Config) *forwarder {
	return &forwarder{link: linkmodel.New(config.Link, 0), start: time.Now(), tap: newTap(config.UploadPort)}
}

// Switch replaces the link with one whose time begins now, and counts from zero.
// Packets that are on their way still arrive.
func (f *forwarder) Switch(config linkmodel.Config, seed uint64) (start time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.link, f.start, f.tap.Counts, f.lateness = linkmodel.New(config, seed), time.Now(), Counts{}, Lateness{}
	return f.start
}

// Counts returns what the link has been given since Switch.
func (f *forwarder) Counts() Counts {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.tap.Counts
}

// Lateness returns how well the forwarder has kept time since Switch.
func (f *forwarder) Lateness() Lateness {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.lateness
}

const latenessStep = 100 * time.Microsecond

// Lateness is a histogram of how long after their time packets were delivered.
type Lateness struct {
	Worst   time.Duration
	packets int
	steps   [500]int
}

func (l *Lateness) add(late time.Duration) {
	l.Worst = max(l.Worst, late)
	l.packets++
	l.steps[min(int(late/latenessStep), len(l.steps)-1)]++
}

// Quantile returns a lateness that this share of the packets did not exceed.
func (l Lateness) Quantile(share float64) time.Duration {
	sum := 0
	for i, count := range l.steps[:len(l.steps)-1] {
		if sum += count; float64(sum) >= share*float64(l.packets) {
			return min(time.Duration(i+1)*latenessStep, l.Worst)
		}
	}
	return l.Worst
}
