package e2e

import (
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/internal/rtcpeer"
	"github.com/fieldcast/fieldcast/protocol"
)

func (f *field) awaitGovernor(words string) {
	f.t.Helper()
	f.awaitStatus("the governor says "+words, func(s rig.Status) bool { return strings.Contains(s.Governor, words) })
}

// Only probes that are answered let uploads past a trickle.
func TestUploadsArePacedWhileSomethingLiveIsWatched(t *testing.T) {
	t.Parallel()
	for kind, goLive := range map[string]func(*liveField, *rig.Server) (end func()){
		"stream": func(f *liveField, agent *rig.Server) func() {
			encoder := f.encode(agent, rtcpeer.PublisherConfig{Video: protocol.CodecVP8, Rate: 15_000})
			f.watch(f.home.Server).awaitFrames(5)
			return encoder.Close
		},
		"feed": func(f *liveField, _ *rig.Server) func() {
			feed := f.agent.Start("feed", "wind")
			writeLines(feed, "north")
			f.follow(f.neighbor, false).expect("north")
			return func() { _ = feed.Stdin.Close() }
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			f := newLiveField(t)
			f.uplink.SetRate(200_000)
			agent := f.agent.Publish(f.folder)
			f.awaitGovernor("nothing to upload")
			end := goLive(f, agent)
			files := tree{"large": noise("large", 20_000_000)}
			f.write(files)
			f.awaitGovernor("uploads are paced")
			f.awaitSent(f.sent() + 300_000)
			end()
			f.awaitGovernor("nothing live")
			f.uplink.SetRate(0)
			f.await(files)
		})
	}
}

func TestMaxRateIsCheckedAndReported(t *testing.T) {
	t.Parallel()
	f := newField(t)
	if r := f.agent.Once(f.folder, "--max-rate", "1KB/s"); r.Code == 0 || !strings.Contains(r.Stderr, "--max-rate must be at least 2") {
		t.Errorf("got %+v", r)
	}
	f.write(tree{"large": noise("large", 5_000_000)})
	f.agent.Publish(f.folder, "--max-rate", "50KB/s")
	f.awaitGovernor("--max-rate caps them at 50")
	f.awaitSent(f.sent() + 50_000)
	if status := f.agent.Status(); status.Pending.Files != 1 {
		t.Errorf("the cap did not hold the file back: %+v", status)
	}
}
