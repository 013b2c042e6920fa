package intake

import (
	"slices"
	"testing"

	"github.com/fieldcast/fieldcast/internal/priority"
	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/protocol"
)

// connect begins a session with a server that was told everything, and lacks some paths.
func (f *field) connect(pull bool, lacking ...protocol.Path) *Requests {
	counter, err := f.State.Tell()
	f.must(err)
	stats := &protocol.Stats{Announced: counter}
	for _, path := range lacking {
		stats.Resources = append(stats.Resources, protocol.Resource{Version: f.file(path).Version})
	}
	r := f.Requests(Session{Dispatcher: update.NewDispatcher(priority.FIFO), Pull: pull})
	f.must(r.Stats(stats))
	return r
}

// wantQueue checks the requests that are awake, and that the state agrees.
func (f *field) wantQueue(r *Requests, want ...protocol.Path) {
	f.Helper()
	var got []protocol.Path
	for _, request := range r.Dispatcher.Requests() {
		if !request.Dormant {
			got = append(got, request.Path)
		}
	}
	pending, _, _, err := f.State.Pending()
	f.must(err)
	if slices.Sort(got); !slices.Equal(got, want) || pending != int64(len(want)) {
		f.Errorf("queued %q with %d pending, want %q", got, pending, want)
	}
}

func TestTheQueueIsWhatTheServerLacks(t *testing.T) {
	inField(t, func(f *field) {
		f.fill("a", 3)
		f.start()
		r := f.connect(false, "a/1", "a/2")
		f.wantQueue(r, "a/1", "a/2")
		f.remove("a/2")
		f.pass(settle)
		f.must(r.Stats(&protocol.Stats{Announced: 4}))
		f.wantQueue(r, "a/1")
	})
}

func TestPullSendsOnlyWhatIsUrgentOrWanted(t *testing.T) {
	inField(t, func(f *field) {
		f.write(folder.RulesFile, "urgent = ['a/0']\non_demand = ['a/1']")
		f.fill("a", 3)
		f.start()
		f.wantQueue(f.connect(false, "a/0", "a/1", "a/2"), "a/0", "a/2")
		r := f.connect(true, "a/0", "a/1", "a/2")
		f.wantQueue(r, "a/0")
		f.must(r.Want(&protocol.Want{Version: f.file("a/1").Version, Missing: true}))
		f.wantQueue(r, "a/0", "a/1")
	})
}
