package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

func TestLiveSaysWhichRecordingsOnlyThisComputerHas(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{"a.txt": nil})
	const advice = "only this computer has 1 file"
	said := f.agent.Run("live", "gate", "--input", makeClip(t, smallPicture, 3), "--record").OK(t)
	if !strings.Contains(said, advice) || !strings.Contains(said, "!recordings/") {
		t.Errorf("live said %s", said)
	}
	if status := f.agent.Run("status").OK(t); !strings.Contains(status, advice) || !strings.Contains(status, "Only here") {
		t.Errorf("before any scan, status says %s", status)
	}
	f.seed(tree{".fieldcast.toml": []byte(`on_demand = ["!recordings/"]`)})
	if status := f.agent.Run("status").OK(t); strings.Contains(status, "only this computer") {
		t.Errorf("once the advice is followed, status says %s", status)
	}
}

func TestARecordingThatGivesWayUnsentIsReported(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{
		".fieldcast.toml": []byte(`on_demand = ["!recordings/deck/*"]`),
		"recordings/deck/000001_2026-01-01T00-00-00Z.mp4": noise("sent", 3_000_000),
		"recordings/gate/000001_2026-01-01T00-00-00Z.mp4": noise("unsent", 2_000_000),
	})
	f.agent.Publish(f.folder, "--record-limit", "1MB")
	f.agent.Run("live", "gate", "--input", makeClip(t, smallPicture, 2), "--record").OK(t)
	const loss = "gate: recordings gave way to the disk limit before home had them, and are lost (1 file, 2.0 MB)"
	if faults := f.agent.Status().Faults; len(faults) != 1 || !strings.Contains(fmt.Sprint(faults), loss) {
		t.Errorf("status has the faults %q", faults)
	}
	rig.Eventually(t, "the operator reads of it", func() bool { return strings.Contains(f.home.Run("status", "camp").OK(t), loss) })
}
