package e2e

import (
	"archive/zip"
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// releasedCommit is the last release.
const releasedCommit = "4b87094"

// releasedSite is what make-released.sh has left of one home, in a new directory.
type releasedSite struct {
	dir, folder string
	files       tree
}

func unpackReleased(t *testing.T, part string) releasedSite {
	archive, dir := must(zip.OpenReader("testdata/released-2.zip")), t.TempDir()
	defer archive.Close()
	must(0, os.CopyFS(dir, archive))
	folder := filepath.Join(dir, "folder")
	return releasedSite{dir: filepath.Join(dir, part), folder: folder, files: readTree(t, folder)}
}

func (s releasedSite) link() string {
	_, link, _ := strings.Cut(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(s.dir, "link.txt"))))), ":18080")
	return link
}

// expectServed checks what readers get, and that the revocation is known.
func (s releasedSite) expectServed(t *testing.T, home *rig.Home) {
	t.Helper()
	readers := audience{t, home}
	readers.expect(tree{"index.html": s.files["index.html"], "log.csv": s.files["log.csv"]})
	readers.expectStatus(http.StatusNotFound, "gone.txt", "notes/a.txt")
	if !slices.ContainsFunc(readers.members(), func(m listed) bool { return m.Name == "ship" && m.Revoked }) {
		t.Error("the revocation is lost")
	}
	home.Run("check").OK(t)
}

// expectFetched has the site's own device fetch all of it.
func (s releasedSite) expectFetched(t *testing.T, home *rig.Home) {
	t.Helper()
	agent := rig.NewAgent(t)
	agent.State = filepath.Join(s.dir, "state")
	joined := filepath.Join(agent.State, "membership.json")
	must(0, os.WriteFile(joined, bytes.ReplaceAll(must(os.ReadFile(joined)), []byte("127.0.0.1:18443"), []byte(home.TLS)), 0o600))
	fetched := t.TempDir()
	agent.Run("fetch", fetched).OK(t)
	expectTree(t, fetched, s.files)
}

func TestAReleasedBackupIsRestoredWholeAndBroughtUpToDate(t *testing.T) {
	t.Parallel()
	site, data := unpackReleased(t, "single"), t.TempDir()
	backup := filepath.Join(site.dir, "backup")
	rig.Run(t, rig.HomeServer, "restore", backup, "--no-hold", "--data", data).OK(t)
	home := rig.StartHomeOn(t, data)
	site.expectServed(t, home)
	site.expectFetched(t, home)
	expectOutput(t, home.Run("backup", backup), 0, "Backed up")
}

func TestAReleasedMirrorOpensWhole(t *testing.T) {
	t.Parallel()
	site := unpackReleased(t, "single")
	// The mirror must not dial whatever listens at the recorded address of its home.
	joined := filepath.Join(site.dir, "mirror", "membership.json")
	must(0, os.WriteFile(joined, bytes.ReplaceAll(must(os.ReadFile(joined)), []byte("127.0.0.1:18443"), []byte(rig.FreeAddress(t))), 0o600))
	site.expectServed(t, rig.StartHomeOn(t, filepath.Join(site.dir, "mirror")))
}

func TestAReleasedClusterOpensWhole(t *testing.T) {
	t.Parallel()
	site, cluster := unpackReleased(t, "cluster"), rig.NewCluster(t)
	must(0, rig.Query(cluster.Database, string(must(os.ReadFile(filepath.Join(site.dir, "dump.sql"))))))
	for name, data := range readTree(t, filepath.Join(site.dir, "objects")) {
		must(0, cluster.Store.Put(cluster.Prefix+name, data))
	}
	node := cluster.StartNode()
	site.expectServed(t, node)
	site.expectFetched(t, node)
	if r := rig.Get(node.URL + site.link()); !bytes.Equal(r.Body, site.files["notes/a.txt"]) {
		t.Errorf("the link answers %d", r.Status)
	}
}

// buildReleasedAgent builds it from the repository's history.
func buildReleasedAgent(t *testing.T) string {
	git, dir := rig.Need(t, "git"), t.TempDir()
	archive := filepath.Join(dir, "source.zip")
	if out, err := exec.CommandContext(t.Context(), git, "-C", "../..", "archive", "--output", archive, releasedCommit).CombinedOutput(); err != nil {
		end := t.Skipf
		if os.Getenv("CI") == "true" {
			end = t.Fatalf
		}
		end("this test needs the commit %s in the history: %s", releasedCommit, out)
	}
	source := must(zip.OpenReader(archive))
	defer source.Close()
	must(0, os.CopyFS(filepath.Join(dir, "source"), source))
	// With -trimpath, the build cache serves whatever the temporary folder is called.
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-w", "-o", dir, "./mobile-agent")
	build.Dir = filepath.Join(dir, "source")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("cannot build the released agent: %v\n%s", err, out)
	}
	return must(exec.LookPath(filepath.Join(dir, "mobile-agent")))
}

func TestTheReleasedAgentPublishesToThisHome(t *testing.T) {
	t.Parallel()
	binary, state := buildReleasedAgent(t), t.TempDir()
	f := &field{audience: audience{t, rig.StartHome(t)}, folder: t.TempDir()}
	agent := func(args ...string) string {
		t.Helper()
		return rig.StartBinary(t, nil, binary, append(args, "--state", state)...).Result().OK(t)
	}
	publish := func(files tree) {
		t.Helper()
		f.write(files)
		agent("publish", f.folder, "--once", "--listen", "127.0.0.1:0")
	}
	agent("join", f.home.Invite("camp"))
	public := tree{"index.html": []byte("first"), "gone.txt": []byte("gone"), "survey.bin": noise("survey", 5_000_000), "later/b.txt": []byte("b")}
	f.write(tree{".fieldcast.toml": []byte(privateNotes), "notes/a.txt": secretText})
	publish(public)
	f.expect(public)
	f.expectStatus(http.StatusNotFound, "notes/a.txt")
	if r := rig.Get(agent("share", "notes/a.txt")); !bytes.Equal(r.Body, secretText) {
		t.Errorf("the link answers %d", r.Status)
	}
	backup := t.TempDir()
	f.home.Run("backup", backup).OK(t)

	changed := tree{"index.html": []byte("second"), "survey.bin": slices.Concat(public["survey.bin"], []byte("more"))}
	f.remove("gone.txt")
	f.write(tree{".fieldcast.toml": []byte(`private = ["notes/", "later/"]`)})
	publish(changed)
	f.expect(changed)
	f.expectStatus(http.StatusNotFound, "gone.txt", "later/b.txt")
	fetched := t.TempDir()
	agent("fetch", fetched)
	expectTree(t, fetched, readTree(t, f.folder))

	// It also ends the hold of a restored home, with its withdrawals.
	f.restore(backup).OK(t)
	f.expectStatus(http.StatusServiceUnavailable, "later/b.txt")
	publish(nil)
	f.expect(changed)
	f.expectStatus(http.StatusNotFound, "gone.txt", "later/b.txt")
}
