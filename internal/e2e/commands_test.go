package e2e

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

func TestStatusAndQueueWithAndWithoutAnAgent(t *testing.T) {
	t.Parallel()
	f := newField(t)
	if s := f.agent.Status(); s.Site != "camp" || s.URL != f.url("") || s.Running || s.Online || s.Pending.Files != 0 {
		t.Errorf("after the join: %+v", s)
	}
	f.seed(tree{"keep.txt": []byte("keep"), "gone.txt": []byte("gone")})

	// The agent starts offline, and queues.
	f.uplink.Cut()
	files := tree{"a.bin": noise("a", 30_000), "b.bin": noise("b", 12_000)}
	f.write(files)
	publisher := f.agent.Publish(f.folder)
	if s := f.awaitPending(2); !s.Running || s.Online || s.Pending.Bytes != 42_000 || s.Connections.Active != 0 {
		t.Errorf("offline: %+v", s)
	}
	if code := publisher.Stop(); code != 0 {
		t.Errorf("the agent exited with %d when asked to stop", code)
	}
	if s := f.agent.Status(); s.Running || s.Online || s.Pending.Files != 2 || s.Pending.Bytes != 42_000 {
		t.Errorf("stopped: %+v", s)
	}

	// The queue outlives a crash, and takes in what happened meanwhile.
	publisher.Restart()
	f.awaitPending(2)
	publisher.Kill()
	if s := f.agent.Status(); s.Running || s.Pending.Files != 2 {
		t.Errorf("killed: %+v", s)
	}
	f.remove("gone.txt")
	files["b.bin"] = noise("b, changed", 12_000)
	f.write(tree{"b.bin": files["b.bin"]})
	publisher.Restart()
	f.uplink.Restore()
	f.await(files)
	f.awaitGone("gone.txt")
	if s := f.awaitPending(0); !s.Running || !s.Online || s.Pending.Bytes != 0 || s.Connections.Limit < 1 {
		t.Errorf("online: %+v", s)
	}
	if text := f.agent.Run("status").OK(t); !strings.Contains(text, f.url("")) {
		t.Errorf("status prints %q", text)
	}
	var fields map[string]any
	if err := json.Unmarshal([]byte(f.agent.Run("status", "--json").OK(t)), &fields); err != nil || fields["live"] == nil {
		t.Errorf("live is not a list in %v, %v", fields, err)
	}
}

func TestOnceWaitsThroughAnOutageUntilItsTimeout(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{"report.txt": []byte("all well")}
	f.write(files)
	f.uplink.Cut()
	if r := f.agent.Once(f.folder, "--timeout", "1s"); r.Code != 3 || !strings.Contains(lastLine(r), "timed out") {
		t.Errorf("with no link: %+v", r)
	}
	once := f.agent.Publish(f.folder, "--once")
	f.awaitStatus("an agent that waits", func(s rig.Status) bool { return s.Running && s.Pending.Files == 1 })
	f.uplink.Restore()
	once.Result().OK(t)
	f.home.Restart() // Success means that it is on home's disk.
	f.expect(files)
}

func TestNewLaptopTakesOverASite(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{"index.html": []byte("first laptop"), "photo.jpg": noise("photo", 300_000)})
	first := f.agent.Publish(f.folder)
	f.awaitFreshness("index.html", "current")

	files, folder := tree{"index.html": []byte("second laptop"), "photo.jpg": noise("photo", 300_000)}, t.TempDir()
	writeTree(t, folder, files)
	env := []string{"FIELDCAST_STATE=" + t.TempDir(), "FIELDCAST_LISTEN=127.0.0.1:0", "FIELDCAST_JOIN=" + f.home.InviteThrough(f.uplink, "camp")}
	before := f.sent()
	rig.StartEnv(t, env, rig.MobileAgent, "publish", folder, "--once").Result().OK(t)
	f.expect(files)
	if cost := f.sent() - before; cost > 30_000 {
		t.Errorf("the second laptop sent %d bytes, though home had the photo", cost)
	}
	if r := first.Result(); r.Code != 1 || !strings.Contains(lastLine(r), "another device") {
		t.Errorf("the first laptop ended with %d: %s", r.Code, lastLine(r))
	}
}

func TestFeedWithNoNeighborSaysSo(t *testing.T) {
	t.Parallel()
	f := newField(t)
	feed := f.agent.Start("feed", "gps")
	must(io.WriteString(feed.Stdin, "35.0 135.8\n"))
	f.awaitStatus("a feed without a neighbor", func(s rig.Status) bool { return len(s.Live) == 1 && s.Live[0].Neighbor == "" })
	if text := f.agent.Run("status").OK(t); !strings.Contains(text, "no neighbor") {
		t.Errorf("status prints %q", text)
	}
	if r := feed.Result(); r.Code != 0 || !strings.Contains(r.Stdout, f.home.URL+"/_/feed/camp/gps") || !strings.Contains(r.Stderr, "nobody reading") {
		t.Errorf("feed: %+v", r)
	}
}

func TestPublishSharesTheAgentThatFeedStarted(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.home.StartNeighbor("near")
	feed := f.agent.Start("feed", "gps")
	must(io.WriteString(feed.Stdin, "35.0 135.8\n"))
	f.awaitStatus("the feed at its neighbor", func(s rig.Status) bool {
		return s.Running && len(s.Live) == 1 && s.Live[0].Name == "gps" && s.Live[0].Neighbor == "near"
	})

	files := tree{"one.txt": []byte("one")}
	f.write(files)
	f.agent.Once(f.folder).OK(t)
	f.expect(files)

	// The agent lasts until its last command ends.
	publisher := f.agent.Publish(f.folder)
	f.write(tree{"two.txt": []byte("two")})
	f.await(tree{"two.txt": []byte("two")})
	_ = feed.Stdin.Close()
	f.awaitStatus("no feed", func(s rig.Status) bool { return s.Running && len(s.Live) == 0 })
	f.write(tree{"three.txt": []byte("three")})
	f.await(tree{"three.txt": []byte("three")})
	if code := publisher.Stop(); code != 0 {
		t.Errorf("publish exited with %d", code)
	}
	feed.Result().OK(t)
	if s := f.agent.Status(); s.Running {
		t.Errorf("after both commands: %+v", s)
	}
}
