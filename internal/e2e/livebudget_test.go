package e2e

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/browser"
	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/internal/rtcpeer"
	"github.com/fieldcast/fieldcast/protocol"
)

// awaitPaused waits until a viewer's request is refused with the budget as its reason, and a time.
func awaitPaused(t *testing.T, ask func() rig.Response) {
	t.Helper()
	rig.Eventually(t, "the viewer hears of the budget", func() bool {
		r := ask()
		return r.Status == http.StatusServiceUnavailable && strings.Contains(string(r.Body), "data budget, at least until") && r.Header.Get("Retry-After") != ""
	})
}

func TestVideoStopsAtItsAllowanceWhileFeedsGoOn(t *testing.T) {
	t.Parallel()
	chromium, f := browser.Start(t), newLiveField(t)
	// The feed starts the agent, which so outlasts each publish.
	feed := f.agent.Start("feed", "wind")
	reader := f.follow(f.neighbor, false)
	console := f.agent.Publish(f.folder, "--budget", "100MB/day", "--live-share", "1%")
	encoder := f.encode(console, rtcpeer.PublisherConfig{Video: protocol.CodecVP8, Rate: 200_000})
	viewer := f.watch(f.neighbor)
	viewer.awaitFrames(1)
	for _, server := range []string{f.neighbor.URL, f.home.URL} {
		awaitPaused(t, func() rig.Response { return offer(server+"/_/whep/camp/gate", "v=0") })
	}
	rig.Eventually(t, "the viewer is let go", viewer.Ended)
	chromium.Open(f.home.URL+"/_/watch/camp/gate", "/_/whep/").WaitText("#state", "Paused")

	before := f.media.Counts().Up
	writeLines(feed, "still here")
	reader.expect("still here")
	status := f.agent.Run("status").OK(t)
	if !strings.Contains(status, "gate (stream): held back by the budget") || !strings.Contains(status, "wind (feed): 1 viewer") {
		t.Errorf("status says %s", status)
	}
	if sent := f.media.Counts().Up - before; sent > 0 || encoder.Ended() {
		t.Errorf("%d more bytes of media went, and the encoder has ended: %v", sent, encoder.Ended())
	}

	console.Stop()
	f.agent.Publish(f.folder, "--budget", "none")
	f.watch(f.home.Server).awaitFrames(5)
}

func TestReadersOfAHeldFeedHearWhy(t *testing.T) {
	t.Parallel()
	f := newLiveField(t)
	f.agent.Publish(f.folder, "--budget", "3MB/day")
	feed := f.agent.Start("feed", "wind")
	reader := f.follow(f.neighbor, false)
	for i := 0; ; i++ {
		writeLines(feed, hex.EncodeToString(noise(fmt.Sprint(i), 2000)))
		if _, err := reader.body.ReadString('\n'); err == io.EOF {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	for _, server := range []string{f.neighbor.URL, f.home.URL} {
		awaitPaused(t, func() rig.Response { return rig.Get(server + "/_/feed/camp/wind") })
	}
}

func TestAScarceBudgetKeepsNoStandbyNeighbor(t *testing.T) {
	t.Parallel()
	f := newLiveField(t)
	south := f.home.StartNeighbor("south")
	f.agent.Publish(f.folder, "--budget", "100MB/day")
	f.agent.Start("feed", "wind")
	rig.Eventually(t, "one neighbor carries the feed, and the other has no session", func() bool {
		sessions := 0
		for _, neighbor := range []*rig.Server{f.neighbor, south} {
			sessions += len(neighbor.Events("agent connected")) - len(neighbor.Events("agent left"))
		}
		live := f.agent.Status().Live
		return sessions == 1 && len(live) == 1 && live[0].Neighbor != ""
	})
}
