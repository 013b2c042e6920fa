package intake

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/protocol"
)

// hanging is a watcher on a drive that does not answer for the folder "share", until answer closes.
type hanging struct{ answer chan struct{} }

func (h hanging) Add(name string) error {
	if name == "share" {
		<-h.answer
	}
	return nil
}

func (hanging) Run(context.Context, func(string, bool)) {}

func TestAScanThatIsStuckNeverLooksHealthy(t *testing.T) {
	inField(t, func(f *field) {
		drive := hanging{make(chan struct{})}
		f.start(func(in *Intake) {
			in.Events, in.newWatcher = nil, func() (watcher, error) { return drive, nil }
		})
		f.write("share/a", "unreachable")
		f.pass(rescanEvery + slowAfter)
		if view, _ := f.View(); !view.InDoubt() || view.Stuck != nil {
			f.Errorf("after a slow scan, the view is %+v", view)
		}
		f.pass(stuckAfter)
		if view, _ := f.View(); !view.InDoubt() || !strings.Contains(fmt.Sprint(view.Stuck), "share") {
			f.Errorf("after a stuck scan, the view is %+v", view)
		}
		close(drive.answer)
		f.pass(settle)
		if view, _ := f.View(); view.InDoubt() || view.Stuck != nil {
			f.Errorf("after the drive has answered, the view is %+v", view)
		}
		f.wantPaths("share/a")
	})
}

func TestFilesThatWaitForANewVersionAreNamed(t *testing.T) {
	inField(t, func(f *field) {
		f.write(folder.RulesFile, "private = ['secret']\n[every]\nlog = '1h'")
		for _, name := range []string{"film", "secret", "log"} {
			f.write(name, "the first "+name)
		}
		f.start()
		f.write("log", "the second")
		for i := range 40 {
			f.write("film", strings.Repeat("f", (i+1)*folder.LogRate))
			f.write("secret", strings.Repeat("s", (i+1)*folder.LogRate))
			f.pass(250 * time.Millisecond)
		}
		view, _ := f.View()
		if !slices.Equal(view.Changing, []string{"film", "secret"}) || !slices.Equal(view.Outdated, []protocol.Path{"film", "log"}) {
			f.Errorf("changing: %q, outdated: %q", view.Changing, view.Outdated)
		}
		f.pass(time.Hour)
		view, _ = f.View()
		if len(view.Changing)+len(view.Outdated) > 0 {
			f.Errorf("at rest, changing: %q, outdated: %q", view.Changing, view.Outdated)
		}
	})
}
