package intake

import (
	"context"
	"errors"
	"testing"
	"time"
)

var errNoWatches = errors.New("no more watches")

// exhausted is a watcher on a system that has no watches left.
type exhausted struct{}

func (exhausted) Add(string) error                        { return errNoWatches }
func (exhausted) Run(context.Context, func(string, bool)) {}

func TestPollingTakesOverWhenWatchesRunOut(t *testing.T) {
	for _, failure := range []error{nil, errNoWatches} {
		inField(t, func(f *field) {
			f.fill("a", 1)
			f.start(func(in *Intake) {
				in.Events, in.newWatcher = nil, func() (watcher, error) { return exhausted{}, failure }
			})
			f.write("b/new", "unannounced")
			f.pass(pollEvery + time.Second)
			f.wantPaths("a/0", "b/new")
			f.wantWarnings(1, "no more watches")
		})
	}
}

func TestPollingTakesOverWhenNoNoticesCome(t *testing.T) {
	inField(t, func(f *field) {
		f.write("a", "there at the start")
		none := make(chan string)
		close(none)
		f.start(func(in *Intake) { in.Events = none })
		f.pass(2 * rescanEvery)
		f.wantWarnings(0, "")
		f.write("b", "found by a rescan")
		f.pass(rescanEvery)
		f.write("c", "found by polling")
		f.pass(pollEvery + time.Second)
		f.wantPaths("a", "b", "c")
		f.wantWarnings(1, "sends no notices")
	})
}

func TestWorkingNoticesCauseNoPolling(t *testing.T) {
	inField(t, func(f *field) {
		f.start()
		f.pass(rescanEvery)
		f.write("a", "notified")
		f.pass(time.Second)
		f.wantPaths("a")
		f.wantWarnings(0, "")
	})
}
