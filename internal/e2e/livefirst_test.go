package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/internal/rtcpeer"
	"github.com/fieldcast/fieldcast/protocol"
)

// transferLog is what an agent has logged about its transfers and their count.
type transferLog []rig.Event

func readTransferLog(agent *rig.Server) transferLog {
	return agent.Events("start", "restart", "suspend", "stored", "connections")
}

// last returns the latest event with one of these messages about path, or nil.
func (log transferLog) last(path string, messages ...string) rig.Event {
	for _, e := range slices.Backward(log) {
		if e["path"] == path && slices.Contains(messages, e["msg"]) {
			return e
		}
	}
	return nil
}

func (log transferLog) running(path string) bool {
	return strings.HasSuffix(log.last(path, "start", "restart", "suspend", "stored")["msg"], "start")
}

// first returns the place of the earliest event from there on with this message, or -1.
func (log transferLog) first(from int, message string) int {
	if i := slices.IndexFunc(log[from:], func(e rig.Event) bool { return e["msg"] == message }); i >= 0 {
		return from + i
	}
	return -1
}

func TestStreamThatFallsShortSuspendsTheLowestPriorityTransfer(t *testing.T) {
	t.Parallel()
	// The files outlast any wait at the ample rate. The scarce one is too little for
	// the stream alone.
	const size, stream, ample, scarce = 10_000_000, 15_000, 150_000, 9_000
	f := newLiveField(t)
	f.seed(tree{"popular": []byte("1"), "unread": []byte("2")})
	f.read("popular", 20)
	f.uplink.SetRate(ample)
	agent := f.agent.Publish(f.folder, "--governor", "connections", "--order", "au", "--max-connections", "2")
	f.encode(agent, rtcpeer.PublisherConfig{Video: protocol.CodecVP8, Rate: stream})
	viewer := f.watch(f.home.Server)
	viewer.awaitFrames(5)

	var log transferLog
	await := func(what string, done func() bool) {
		t.Helper()
		rig.Eventually(t, what, func() bool { log = readTransferLog(agent); return done() })
	}
	// The unread file starts first, so that it is not also the newest transfer.
	files := tree{"popular": noise("popular", size), "unread": noise("unread", size)}
	f.write(tree{"unread": files["unread"]})
	await("the unread file starts", func() bool { return log.running("unread") })
	f.write(tree{"popular": files["popular"]})
	f.awaitSent(f.sent() + 2*ample)

	// Rule 2 may drop the second connection before rule 1 does; then try again.
	var suspension int
	for fell := false; !fell; {
		await("both files are on their way", func() bool { return log.running("unread") && log.running("popular") })
		from := len(log)
		f.uplink.SetRate(scarce)
		await("a transfer is suspended", func() bool { suspension = log.first(from, "suspend"); return suspension >= 0 })
		f.uplink.SetRate(ample)
		if path := log[suspension]["path"]; path != "unread" {
			t.Fatalf("%s was suspended first", path)
		}
		cause := log[:suspension].last("", "connections")
		fell = cause.Int("limit") < 2 && strings.HasPrefix(cause["reason"], "live falls short")
	}

	f.uplink.SetRate(0)
	f.await(files)
	viewer.awaitFrames(5)
	await("the agent knows that it is stored", func() bool { return log[suspension:].last("unread", "stored") != nil })
	suspended, resumed := log.last("unread", "suspend"), log[suspension:].last("unread", "start", "restart")
	if resumed["msg"] != "restart" || resumed.Int("offset") <= 0 || resumed.Int("offset") < suspended.Int("offset") {
		t.Errorf("after %v came %v; want a restart from home's offset", suspended, resumed)
	}
}
