package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

func TestTheAgentWaitsWhileItsDiskIsFull(t *testing.T) {
	t.Parallel()
	small := rig.NewSmallDisk(t, 8<<20)
	f := &field{audience: audience{t, startHome(t)}, agent: rig.NewAgent(t), folder: t.TempDir()}
	f.agent.State = filepath.Join(small.Dir, "state")
	f.agent.Run("join", f.home.Invite("camp")).OK(t)
	f.seed(tree{"first.txt": []byte("first")})

	small.Fill()
	expectOutput(t, f.agent.Once(f.folder), 1, f.agent.State, "free some room")
	publisher := f.agent.Start("publish", f.folder, "--listen", "127.0.0.1:0")
	rig.Eventually(t, "the log names the cause", func() bool { return strings.Contains(publisher.Stderr(), "free some room") })
	small.Clear()
	f.awaitFreshness("first.txt", "current")

	small.Fill()
	second := tree{"second.txt": []byte("second")}
	f.write(second)
	f.awaitStatus("the full disk", func(s rig.Status) bool { return strings.Contains(s.Problem, f.agent.State) && !s.UpToDate })
	f.awaitFreshness("first.txt", "unconfirmed")
	f.awaitFault("is full")
	small.Clear()
	f.await(second)
	f.awaitFreshness("first.txt", "current")
}
