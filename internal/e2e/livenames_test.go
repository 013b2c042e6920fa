package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/browser"
	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/internal/rtcpeer"
	"github.com/fieldcast/fieldcast/protocol"
)

// sourceState is what status says of a stream or a feed.
type sourceState struct {
	Private, Recording bool
	Warnings           []string
}

// onlySource waits until the agent has exactly one stream or feed, and returns it.
func onlySource(t *testing.T, agent *rig.Agent) sourceState {
	t.Helper()
	var s struct{ Live []sourceState }
	rig.Eventually(t, "one source is live", func() bool {
		return json.Unmarshal([]byte(agent.Run("status", "--json").OK(t)), &s) == nil && len(s.Live) == 1
	})
	return s.Live[0]
}

// encodeWithQuery publishes the stream "gate" by WHIP, and returns what status then says of it.
func encodeWithQuery(t *testing.T, f *liveField, console *rig.Server, query string) sourceState {
	t.Helper()
	encoder := must(rtcpeer.Publish(f.patience(), console.URL+"/whip/gate"+query, rtcpeer.PublisherConfig{Video: protocol.CodecVP8, Rate: streamRate}))
	t.Cleanup(encoder.Close)
	return onlySource(t, f.agent)
}

func switchRecord(t *testing.T, console *rig.Server, on bool) {
	t.Helper()
	if r := exchange(http.MethodPost, console.URL+"/api/record", fmt.Sprintf(`{"name": "gate", "on": %v}`, on)); r.Status != http.StatusOK {
		t.Fatalf("the switch answers %d %s", r.Status, r.Body)
	}
}

func TestAPrivateNameStaysPrivateUntilAPersonSaysOtherwise(t *testing.T) {
	t.Parallel()
	f := newLiveField(t)
	console := f.agent.Publish(f.folder)
	encodeWithQuery(t, f, console, "?private")
	if s := encodeWithQuery(t, f, console, ""); !s.Private || !strings.Contains(fmt.Sprint(s.Warnings), "?public") {
		t.Errorf("after a takeover: %+v", s)
	}
	f.agent.Run("share", "--live", "gate").OK(t)
	console.Restart()
	for _, query := range []string{"", "?public=false", "?public&private"} {
		if !encodeWithQuery(t, f, console, query).Private {
			t.Errorf("after a restart, %q makes it public", query)
		}
	}
	feed := f.agent.Start("feed", "gate")
	rig.Eventually(t, "feed says that it stays private", func() bool { return strings.Contains(feed.Stderr(), "stays private") })
	if strings.Contains(feed.Stdout(), "/_/watch/") {
		t.Errorf("feed printed %s", feed.Stdout())
	}

	if s := encodeWithQuery(t, f, console, "?public"); s.Private || !strings.Contains(fmt.Sprint(s.Warnings), "has private links") {
		t.Errorf("once it is made public: %+v", s)
	}
	f.watch(f.home.Server).awaitFrames(1)
	if encodeWithQuery(t, f, console, "").Private {
		t.Error("the name has become private again by itself")
	}
}

func TestALinkToAPublicStreamIsRefused(t *testing.T) {
	t.Parallel()
	f := newLiveField(t)
	writeTree(t, f.agent.State, tree{"settings.toml": []byte("[streams.mast]\ninput = '/no/such/clip.mp4'")})
	console := f.agent.Publish(f.folder)
	f.awaitStatus("the missing clip", func(s rig.Status) bool { return len(s.Faults) > 0 })
	expectOutput(t, f.agent.Run("share", "--live", "mast"), 1, "private = true")

	f.agent.Run("share", "--live", "gate").OK(t)
	if !encodeWithQuery(t, f, console, "").Private {
		t.Error("a name with a link has gone live in public")
	}
	encodeWithQuery(t, f, console, "?public")
	expectOutput(t, f.agent.Run("share", "--live", "gate"), 1, "--private")
}

func TestAFeedThatIsMadePublicKeepsItsEarlierLinesBack(t *testing.T) {
	t.Parallel()
	f, log := newLiveField(t), filepath.Join(t.TempDir(), "wind.log")
	declare := func(keys string) {
		writeTree(t, f.agent.State, tree{"settings.toml": fmt.Appendf(nil, "[feeds.wind]\nfile = %q\n%s", log, keys)})
	}
	writeTree(t, filepath.Dir(log), tree{"wind.log": []byte("where we were\n")})
	declare("private = true")
	console := f.agent.Publish(f.folder)
	onlySource(t, f.agent)

	declare("")
	console.Restart()
	if onlySource(t, f.agent).Private {
		t.Fatal("it is private although that key was removed")
	}
	reader := f.follow(f.neighbor, false)
	file := must(os.OpenFile(log, os.O_APPEND|os.O_WRONLY, 0))
	defer file.Close()
	must(file.WriteString("where we are\n"))
	reader.expect("where we are")

	console.Restart()
	f.awaitViewers(0)
	f.follow(f.neighbor, false).expect("where we are")
}

func TestAFileThatWasFollowedInPrivateKeepsItsEarlierLinesBackUnderANewName(t *testing.T) {
	t.Parallel()
	f, log := newLiveField(t), filepath.Join(t.TempDir(), "wind.log")
	writeTree(t, filepath.Dir(log), tree{"wind.log": []byte("where we were\n")})
	writeTree(t, f.agent.State, tree{"settings.toml": fmt.Appendf(nil, "[feeds.crew]\nfile = %q\nprivate = true", log)})
	console := f.agent.Publish(f.folder)
	onlySource(t, f.agent)

	writeTree(t, f.agent.State, tree{"settings.toml": fmt.Appendf(nil, "[feeds.wind]\nfile = %q", log)})
	console.Restart()
	onlySource(t, f.agent)
	reader := f.follow(f.neighbor, false)
	file := must(os.OpenFile(log, os.O_APPEND|os.O_WRONLY, 0))
	defer file.Close()
	must(file.WriteString("where we are\n"))
	reader.expect("where we are")
}

func TestTheRecordSwitchHoldsUntilAPersonChoosesAnew(t *testing.T) {
	t.Parallel()
	f := newLiveField(t)
	console := f.agent.Publish(f.folder)
	for _, c := range []struct {
		query string
		on    bool
	}{{"", true}, {"?record", false}} {
		encodeWithQuery(t, f, console, c.query)
		switchRecord(t, console, c.on)
		reconnected := encodeWithQuery(t, f, console, c.query)
		console.Restart()
		if restarted := encodeWithQuery(t, f, console, c.query); reconnected.Recording != c.on || restarted.Recording != c.on {
			t.Errorf("%+v: then %+v, and after a restart %+v", c, reconnected, restarted)
		}
	}
	f.agent.Start("live", "gate", "--record", "--loop", "--input", makeClip(t, smallPicture, 1))
	rig.Eventually(t, "a new --record records", func() bool { return onlySource(t, f.agent).Recording })
}

func TestTheRecordSwitchHoldsUntilTheSettingsChange(t *testing.T) {
	t.Parallel()
	f, clip := newField(t), makeClip(t, smallPicture, 1)
	declare := func(record bool) {
		writeTree(t, f.agent.State, tree{"settings.toml": fmt.Appendf(nil, "[streams.gate]\ninput = %q\nloop = true\nrecord = %v", clip, record)})
		// The kernel's clock for files lags by some milliseconds, which no person is quick enough to meet.
		if err := os.Chtimes(filepath.Join(f.agent.State, "settings.toml"), time.Time{}, time.Now()); err != nil {
			t.Fatal(err)
		}
	}
	declare(true)
	console := f.agent.Publish(f.folder)
	onlySource(t, f.agent)
	switchRecord(t, console, false)
	console.Restart()
	if onlySource(t, f.agent).Recording {
		t.Error("a restart has switched the recording on again")
	}
	switchRecord(t, console, true)
	declare(false)
	console.Restart()
	if onlySource(t, f.agent).Recording {
		t.Error("the switch has overruled a later change of the settings")
	}
}

func TestGoLiveOffersPrivateAndAsksBeforeANameBecomesPublic(t *testing.T) {
	t.Parallel()
	chromium, f := browser.Start(t), newField(t)
	agent := f.agent.Publish(f.folder)
	console := chromium.Open(agent.URL, "/whip/camera", "/api/")
	console.WaitText("#state", "Online")
	console.Click("#private")
	console.Click("#record")
	console.Click("#start")
	console.WaitText("#camera-state", "You are live in private. Make a private link for those who may watch.")
	console.Click(`#live-rows input[name="camera"][checked]`)
	rig.Eventually(t, "the recording stops", func() bool { return !onlySource(t, f.agent).Recording })
	agent.Restart()
	if s := onlySource(t, f.agent); !s.Private || s.Recording {
		t.Errorf("once the page has reconnected: %+v", s)
	}

	console.Click("#stop")
	console.WaitText("#camera-state", "Stopped.")
	console.Click("#private")
	console.Click("#start")
	console.WaitText("#camera-state", "You are not live yet.")
	console.Click("#make-public")
	console.WaitText("#camera-state", "You are live.")
	if s := onlySource(t, f.agent); s.Private || !s.Recording {
		t.Errorf("once it has gone live anew: %+v", s)
	}
}
