package e2e

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

const keptLog = "k/log.bin"

// newKeepingField has a site whose folder k/ is under keep.
func newKeepingField(t *testing.T) *field {
	f := newField(t)
	f.seed(tree{".fieldcast.toml": []byte(`keep = ["k/"]`), "index.txt": []byte("hi")})
	return f
}

// leaveAtHome publishes a file under keep, and then frees the disk of it.
func (f *field) leaveAtHome(path string, data []byte) {
	f.seed(tree{path: data})
	f.remove(path)
	f.agent.Once(f.folder).OK(f.t)
}

// rotLargePieces damages every piece of 5 kB or more.
func (f *field) rotLargePieces() {
	for _, p := range piecesOf(f.t, f.home) {
		if p.size >= 5000 {
			p.replace(noise("rot", int(p.size)))
		}
	}
}

func (f *field) awaitLost(t *testing.T, path string) {
	t.Helper()
	f.awaitStatus("that "+path+" is lost", func(s rig.Status) bool {
		return !s.UpToDate && slices.ContainsFunc(s.Concerns, func(c string) bool { return strings.Contains(c, path+" is lost") })
	})
	rig.Eventually(t, "home names it too", func() bool { return strings.Contains(f.home.Run("status", "camp").OK(t), "Lost      "+path) })
}

func (f *field) awaitNothingLost(t *testing.T) {
	t.Helper()
	f.awaitStatus("that all is well", func(s rig.Status) bool { return s.UpToDate })
	if status := f.home.Run("status", "camp").OK(t); strings.Contains(status, "Lost  ") {
		t.Errorf("home still says:\n%s", status)
	}
}

func TestABackupKeepsWhatHomeHasLostAndGivesItBack(t *testing.T) {
	t.Parallel()
	f := newKeepingField(t)
	data := noise("log", 5_000_000)
	backup := filepath.Join(t.TempDir(), "backup")
	f.leaveAtHome(keptLog, data)
	f.leaveAtHome("k/old.bin", noise("old", 7000))
	f.home.Run("backup", backup).OK(t)
	f.rotLargePieces()
	expectOutput(t, f.home.Run("check"), 3, keptLog)
	expectOutput(t, f.home.Run("backup", backup), 3, "Backed up 5.0 MB", "camp/"+keptLog, "check --repair-from")

	// The agent cannot send either again, and its owner gives one up.
	expectOutput(t, f.agent.Once(f.folder), 3, keptLog+" is lost")
	f.agent.Run("remove", "k/old.bin").OK(t)
	f.agent.Publish(f.folder)
	f.awaitGone("k/old.bin")
	f.awaitLost(t, keptLog)
	expectOutput(t, f.home.Run("backup", backup), 3, "Backed up 5.0 MB")
	for _, name := range pieceFiles(backup) {
		if must(os.Stat(name)).Size() == 7000 {
			t.Error("a file that its owner has removed is still in the backup")
		}
	}

	expectOutput(t, f.home.Run("check", "--repair-from", t.TempDir()), 1, "is not a backup")
	expectOutput(t, f.home.Run("check", "--repair-from", backup), 0, "Repaired: camp/"+keptLog)
	f.await(tree{keptLog: data})
	f.awaitNothingLost(t)
	f.home.Run("backup", backup).OK(t)
}

func TestDamageToAKeptFileIsNamedUntilItIsPutBack(t *testing.T) {
	t.Parallel()
	f := newKeepingField(t)
	data := noise("log", 900_000)
	f.leaveAtHome(keptLog, data)
	publisher := f.agent.Publish(f.folder)
	f.awaitNothingLost(t)
	f.rotLargePieces()
	if f.home.Cluster != nil {
		// A node would serve the sound copy in its cache.
		expectOutput(t, f.home.Run("check"), 3, keptLog)
	} else if completed(f.get(keptLog)) {
		t.Fatal("a reader got the damaged file")
	}
	f.awaitLost(t, keptLog)
	if r := rig.Get(f.home.URL + "/camp/" + keptLog); r.Status != http.StatusServiceUnavailable || !bytes.Contains(r.Body, []byte("has lost its copy")) {
		t.Errorf("a reader of the lost file gets %d %s", r.Status, r.Body)
	}
	expectOutput(t, f.home.Run("check"), 3, "camp/"+keptLog, "--repair-from")
	expectOutput(t, f.home.Run("list"), 0, "1 file lost")
	expectOutput(t, f.agent.Run("fetch", t.TempDir()), 3, keptLog)
	if strings.Contains(publisher.Stderr(), "deleted before home had") {
		t.Error("the agent blames its user")
	}

	f.write(tree{keptLog: data})
	f.await(tree{keptLog: data})
	f.awaitNothingLost(t)
	f.home.Run("check").OK(t)
}

func TestAKeptFileThatIsNewerThanTheBackupIsRecoveredOrNamed(t *testing.T) {
	t.Parallel()
	f := newKeepingField(t)
	backup := filepath.Join(t.TempDir(), "backup")
	f.home.Run("backup", backup).OK(t)
	f.leaveAtHome(keptLog, noise("log", 7000))
	f.rotLargePieces()
	sound := tree{"k/sound.txt": []byte("its piece survives")}
	f.leaveAtHome("k/sound.txt", sound["k/sound.txt"])
	f.home.Stop()
	for _, name := range must(filepath.Glob(filepath.Join(f.home.Data, "catalog.db*"))) {
		must(0, os.Remove(name))
	}
	f.home.Run("restore", backup).OK(t)
	f.home.Restart()

	r := f.agent.Once(f.folder)
	expectOutput(t, r, 3, keptLog+" is lost")
	f.expect(sound)
	if faults := f.agent.Status().Faults; len(faults) != 1 {
		t.Errorf("the faults are %q", faults)
	}
	f.awaitLost(t, keptLog)
}

func TestAFileThatOnlyAMirrorHasIsNotSafeToDeleteAndItsLossIsNamed(t *testing.T) {
	t.Parallel()
	f := newKeepingField(t)
	f.seed(tree{"k/early.txt": []byte("home has this")})
	mirror := f.home.StartMirror("office", true)
	publisher := f.agent.Publish(f.folder)
	f.awaitKnownMirrors(1)
	publisher.Stop()
	f.home.Stop()
	f.seed(tree{keptLog: noise("log", 7000), "k/late.txt": []byte("home gets this later")})
	if safe := f.agent.Run("status", "--safe-to-delete").OK(t); safe != f.name("k/early.txt") {
		t.Errorf("safe to delete: %q", safe)
	}

	f.remove(keptLog)
	mirror.Kill()
	f.home.Run("revoke", "office", "--role", "mirror").OK(t)
	f.home.Restart()
	publisher.Restart()
	if f.awaitStatus("the wait for the mirror", func(s rig.Status) bool { return s.Online && s.Pending.Files == 0 }).UpToDate {
		t.Error("the agent is up to date while home lacks files")
	}
	f.awaitLost(t, keptLog)
	f.awaitPending(0)
	publisher.Stop()
	f.home.Stop()
	if safe := f.agent.Run("status", "--safe-to-delete").OK(t); safe != f.name("k/early.txt")+"\n"+f.name("k/late.txt") {
		t.Errorf("safe to delete once home has caught up: %q", safe)
	}
}
