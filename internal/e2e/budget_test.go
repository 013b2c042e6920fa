package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/internal/rtcpeer"
	"github.com/fieldcast/fieldcast/mobile-agent/agent"
	"github.com/fieldcast/fieldcast/protocol"
)

func TestABudgetKeepsItsEndForUrgentFilesAndRenews(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		const budget = 2_000_000
		film, alert, survey := noise("film", budget), noise("alert", 50_000), noise("survey", 400_000)
		expectNotice := func(want string) {
			f.t.Helper()
			if b := f.status().Budget; !b.UrgentOnly || !strings.Contains(fmt.Sprint(b.Notices), want) || b.Used < f.uplink.Sent() || b.Used > budget*101/100 {
				f.t.Fatalf("after %d bytes: %+v; want %q", f.uplink.Sent(), b, want)
			}
		}
		f.slow()
		f.write(".fieldcast.toml", []byte(`urgent = ["alerts/"]`))
		f.write("film", film)
		time.Sleep(10 * time.Second)
		f.stopAgent()
		f.startAgent()
		time.Sleep(time.Minute)
		expectNotice("only urgent files")
		f.write("note", []byte("can wait"))
		f.write("alerts/a", alert)
		if f.await(10*time.Second, "alerts/a", alert); f.has("note", []byte("can wait")) || f.has("film", film) {
			f.t.Error("an ordinary file went too")
		}
		f.write("alerts/b", survey)
		time.Sleep(time.Minute)
		expectNotice("is spent")
		if cost := f.cost(func() { time.Sleep(time.Minute) }); cost > 0 {
			f.t.Errorf("%d bytes went after the end", cost)
		}
		resets := f.status().Budget.Resets
		f.stopAgent()
		time.Sleep(time.Until(resets) - time.Minute)
		f.startAgent()
		time.Sleep(time.Until(resets))
		f.await(time.Minute, "alerts/b", survey)
		f.await(time.Minute, "film", film)
	}, func(c *agent.Config) { c.Budget = "2MB/day" })
}

func TestAFastLinkLeavesTheReserve(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		f.write(".fieldcast.toml", []byte(`urgent = ["alert"]`))
		f.write("film", noise("film", 2_000_000))
		time.Sleep(10 * time.Second)
		f.write("alert", []byte("flood"))
		f.await(10*time.Second, "alert", []byte("flood"))
	}, func(c *agent.Config) { c.Budget = "1MB/day" })
}

func TestOnceEndsIncompleteAtTheBudget(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.write(tree{"film": noise("film", 2_000_000)})
	for _, budget := range []string{"1MB/month", "1KB/month"} {
		if r := f.agent.Once(f.folder, "--budget", budget); r.Code != 3 || !strings.Contains(r.Stderr, "higher --budget") {
			t.Errorf("%s: exit code %d: %s", budget, r.Code, r.Stderr)
		}
	}
	if out := f.agent.Run("status", "--queue").OK(t); !strings.Contains(out, "is spent") || !strings.Contains(out, "film") {
		t.Errorf("status says %s", out)
	}
	for _, budget := range []string{"500MB", ""} {
		if r := f.agent.Once(f.folder, "--budget", budget); r.Code != 2 || !strings.Contains(r.Stderr, "500MB/day") {
			t.Errorf("%q: exit code %d: %s", budget, r.Code, r.Stderr)
		}
	}
	f.agent.Once(f.folder).OK(t)
}

func TestAForgottenPlayerSpendsOnlyLivesShare(t *testing.T) {
	t.Parallel()
	f := newLiveField(t)
	console := f.agent.Publish(f.folder, "--budget", "10MB/month", "--live-share", "5%")
	f.encode(console, rtcpeer.PublisherConfig{Video: protocol.CodecVP8, Rate: 100_000})
	f.watch(f.neighbor).awaitFrames(5)
	f.awaitStatus("that live is held back", func(s rig.Status) bool {
		return strings.Contains(fmt.Sprint(s.Budget.Notices), "--live-share") && s.Live[0].Neighbor == ""
	})
	files := tree{"report": noise("report", 100_000)}
	f.write(files)
	f.await(files)
	if b := f.agent.Status().Budget; b.LiveUsed < 500_000 || b.LiveUsed > 800_000 || b.Used < f.sent() {
		t.Errorf("after %d bytes: %+v", f.sent(), b)
	}
}
