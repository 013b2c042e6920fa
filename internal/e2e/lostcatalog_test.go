package e2e

import (
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// stoppedHome is a home that has been stopped, with an older copy of its catalog and a backup of that time.
type stoppedHome struct {
	*field
	early, late  tree
	olderCatalog []byte
	backup       string
}

func newStoppedHome(t *testing.T) *stoppedHome {
	f := &field{audience: audience{t, rig.StartHome(t)}, folder: t.TempDir()}
	f.agent = rig.Join(t, f.home.Invite("camp"))
	h := &stoppedHome{field: f, early: tree{"early": noise("early", 5000)}, late: tree{"late": noise("late", 5000)}, backup: t.TempDir()}
	f.seed(h.early)
	f.home.Run("backup", h.backup).OK(t)
	f.home.Stop()
	h.olderCatalog = must(os.ReadFile(filepath.Join(f.home.Data, "catalog.db")))
	f.home.Restart()
	f.seed(h.late)
	f.home.Stop()
	return h
}

// copyOfData returns a copy of the data directory, with its catalog replaced. nil removes the catalog.
func (h *stoppedHome) copyOfData(t *testing.T, catalog []byte) string {
	data := t.TempDir()
	must(0, os.CopyFS(data, os.DirFS(h.home.Data)))
	replaceCatalog(data, catalog)
	return data
}

func replaceCatalog(data string, catalog []byte) {
	for _, name := range must(filepath.Glob(filepath.Join(data, "catalog.db*"))) {
		must(0, os.Remove(name))
	}
	if catalog != nil {
		must(0, os.WriteFile(filepath.Join(data, "catalog.db"), catalog, 0o600))
	}
}

// filesBelow returns the sizes of the files in a directory.
func filesBelow(dir string) map[string]int64 {
	sizes := map[string]int64{}
	must(0, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			sizes[name] = must(entry.Info()).Size()
		}
		return err
	}))
	return sizes
}

// startRefused runs a server that must refuse to start, and ends it if it does start.
func startRefused(t *testing.T, env []string, args ...string) rig.Result {
	t.Helper()
	server := rig.StartEnv(t, env, rig.HomeServer, append(args, "--listen", "127.0.0.1:"+rig.FreePort(t), "--tls-listen", "127.0.0.1:"+rig.FreePort(t))...)
	if _, err := server.Listening(); err == nil {
		t.Fatalf("%q has started", args)
	}
	return server.Result()
}

// expectAllRefuse runs the server and each command on a directory. None may work, or change a file.
func expectAllRefuse(t *testing.T, data string, words ...string) {
	t.Helper()
	before := filesBelow(data)
	expectOutput(t, startRefused(t, nil, "serve", "--data", data), 1, words...)
	for _, command := range [][]string{{"check"}, {"list"}, {"backup", t.TempDir()}, {"invite", "ship", "--peer-url", "https://127.0.0.1:1"}} {
		expectOutput(t, rig.Run(t, rig.HomeServer, append(command, "--data", data)...), 1, words...)
	}
	if after := filesBelow(data); !maps.Equal(before, after) {
		t.Errorf("the directory had %v, and has %v", before, after)
	}
}

func TestADoubtfulCatalogIsRefusedAndRestoreMendsIt(t *testing.T) {
	t.Parallel()
	h, other := newStoppedHome(t), rig.StartHome(t)
	other.Stop()
	own := must(os.ReadFile(filepath.Join(h.home.Data, "catalog.db")))
	for _, c := range []struct {
		name, finding string
		catalog       []byte
	}{
		{"missing", "missing or empty", nil},
		{"empty", "missing or empty", []byte{}},
		{"truncated", "is damaged", own[:len(own)/2]},
		{"foreign", "another home's", must(os.ReadFile(filepath.Join(other.Data, "catalog.db")))},
		{"older", "older than", h.olderCatalog},
	} {
		t.Run(c.name, func(t *testing.T) {
			// The released programs keep no mark.
			unmarked := h.copyOfData(t, c.catalog)
			must(0, os.RemoveAll(filepath.Join(unmarked, "pieces", "MARK")))
			expectAllRefuse(t, unmarked, c.finding, "home-server restore")

			data := h.copyOfData(t, c.catalog)
			expectAllRefuse(t, data, c.finding, "home-server restore")
			rig.Run(t, rig.HomeServer, "restore", h.backup, "--no-hold", "--data", data).OK(t)
			restored := audience{t, rig.StartHomeOn(t, data)}
			restored.expect(h.early)
			if pieces := piecesOf(t, restored.home); len(pieces) != 2 {
				t.Errorf("%d of 2 pieces are left", len(pieces))
			}
		})
	}
	t.Run("up", func(t *testing.T) {
		rig.Binary(t, rig.NeighborServer)
		expectOutput(t, startRefused(t, nil, "up", "127.0.0.1", "--data", h.copyOfData(t, nil)), 1, "missing or empty")
	})
	t.Run("the backup of another home", func(t *testing.T) {
		backup := t.TempDir()
		other.Run("backup", backup).OK(t)
		expectOutput(t, rig.Run(t, rig.HomeServer, "restore", backup, "--data", h.copyOfData(t, nil)), 1, "backup of another home")
	})
}

func TestACatalogThatHasLostItsJournalGoesOnInPlace(t *testing.T) {
	t.Parallel()
	h := newStoppedHome(t)
	h.home.Restart()
	last := tree{"last": noise("last", 5000)}
	h.seed(last)
	rig.Join(t, h.home.Invite("thief"))
	h.home.Run("revoke", "thief").OK(t)
	rig.Eventually(t, "the revocation is kept beside the content", func() bool {
		_, err := os.Stat(filepath.Join(h.home.Data, "pieces", "RULINGS"))
		return err == nil
	})
	h.home.Kill()
	must(0, os.Remove(filepath.Join(h.home.Data, "catalog.db-wal")))
	expectOutput(t, h.home.Run("check"), 1, "older than", "restore --in-place")

	expectOutput(t, h.home.Run("restore", "--in-place"), 0, "the site thief is revoked", "held")
	h.home.Restart()
	h.expectStatus(http.StatusServiceUnavailable, "")
	h.agent.Once(h.folder).OK(t)
	h.await(last)
	h.expect(h.late)
}

func TestABackupIsNotReplacedByAnEarlierState(t *testing.T) {
	t.Parallel()
	h, newer, data := newStoppedHome(t), t.TempDir(), t.TempDir()
	h.home.Run("backup", newer).OK(t)
	rig.Run(t, rig.HomeServer, "restore", h.backup, "--data", data).OK(t)
	expectRefusal(t, rig.Run(t, rig.HomeServer, "backup", newer, "--data", data), 1, "changes that this home lacks", "another directory")
	rig.Run(t, rig.HomeServer, "backup", h.backup, "--data", data).OK(t)
}

func TestMissingContentIsNotForgottenUntilTheLossIsConfirmed(t *testing.T) {
	t.Parallel()
	h := newStoppedHome(t)
	pieces, aside := filepath.Join(h.home.Data, "pieces"), filepath.Join(t.TempDir(), "pieces")
	must(0, os.Rename(pieces, aside))
	expectAllRefuse(t, h.home.Data, "2 of 2 pieces are missing", "--confirm-loss")
	must(0, os.Mkdir(pieces, 0o700))
	expectAllRefuse(t, h.home.Data, "2 of 2 pieces are missing", "--confirm-loss")
	must(0, os.Remove(pieces))
	must(0, os.Rename(aside, pieces))
	h.home.Restart()
	h.expect(h.late)

	// A home that is running takes no changes without its content.
	must(0, os.Rename(pieces, aside))
	publisher := h.agent.Publish(h.folder)
	expectOutput(t, h.home.Result(), 1, "has gone", "--confirm-loss")
	publisher.Stop()
	expectOutput(t, h.home.Run("check", "--confirm-loss"), 3, "2 pieces are damaged")
	h.home.Restart()
	h.agent.Once(h.folder).OK(t)
	h.await(h.late)
}

func TestAMirrorRefusesALostCatalogAndCanStartAfresh(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{"a": noise("a", 5000)}
	f.seed(files)
	mirror := audience{t, f.home.StartMirror("shelter", false)}
	mirror.await(files)
	mirror.home.Stop()
	replaceCatalog(mirror.home.Data, nil)
	expectAllRefuse(t, mirror.home.Data, "missing or empty", "copies its sites anew")
	must(0, os.RemoveAll(filepath.Join(mirror.home.Data, "pieces")))
	mirror.home.Restart()
	mirror.await(files)
}

func TestNoKillOfAFirstStartLeadsToARefusal(t *testing.T) {
	t.Parallel()
	// Each of these appears at a later step of the first start.
	steps := []string{"FORMAT", "catalog.db", "catalog.db-wal", "pieces", "self-signed.pem", "pieces/MARK"}
	for i, step := range slices.Concat(steps, steps) {
		data := filepath.Join(t.TempDir(), strconv.Itoa(i))
		first := rig.Start(t, rig.HomeServer, "serve", "--data", data, "--listen", "127.0.0.1:0", "--tls-listen", "127.0.0.1:0")
		for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
			if _, err := os.Stat(filepath.Join(data, step)); err == nil {
				break
			}
		}
		first.Kill()
		home := rig.StartHomeOn(t, data)
		home.Run("check").OK(t)
		home.Kill()
	}
}
