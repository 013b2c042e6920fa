package e2e

import (
	"bytes"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

const privateNotes = `private = ["notes/"]`

func expectOutput(t *testing.T, r rig.Result, code int, words ...string) {
	t.Helper()
	for _, word := range words {
		if r.Code != code || !strings.Contains(r.Stdout+r.Stderr, word) {
			t.Fatalf("want exit code %d and %q, got %+v", code, word, r)
		}
	}
}

func expectTree(t *testing.T, dir string, want tree) {
	t.Helper()
	got := readTree(t, dir)
	if !maps.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("the folder has %q; want %q, byte for byte", got.paths(), want.paths())
	}
}

// restore puts a backup in the place of home, which it stops.
func (f *field) restore(backup string, flags ...string) rig.Result {
	f.home.Kill()
	if err := os.RemoveAll(f.home.Data); err != nil {
		f.t.Fatal(err)
	}
	defer f.home.Restart()
	return f.home.Run(append([]string{"restore", backup}, flags...)...)
}

func TestBackupWhileServingAndRestoreFromAnOldOne(t *testing.T) {
	t.Parallel()
	f, backup := newField(t), filepath.Join(t.TempDir(), "backup")
	f.home.StartNeighbor("north")
	old := tree{"index.html": []byte("old"), "survey.bin": noise("survey", 1_000_000), "gone.txt": []byte("gone"), "notes/a.txt": []byte("to be private")}
	f.write(old)
	publisher := f.agent.Publish(f.folder)
	f.await(old)
	f.home.Run("backup", backup).OK(t)
	link, unused := f.agent.Run("share", "index.html").OK(t), f.home.Invite("late")
	ship := rig.Join(t, f.home.Invite("ship"))
	// This one is taken in the middle of an upload, and over the first.
	f.uplink.SetRate(300_000)
	later := tree{"film.bin": noise("film", 1_000_000)}
	f.write(later)
	f.awaitSent(f.sent() + 200_000)
	expectOutput(t, f.home.Run("backup", backup), 0, "Backed up")
	f.uplink.SetRate(0)

	later["index.html"] = []byte("new")
	f.write(later)
	f.write(tree{".fieldcast.toml": []byte(privateNotes)})
	f.remove("gone.txt")
	f.await(later)
	f.awaitGone("gone.txt", "notes/a.txt")
	f.agent.Run("share", "--revoke", link).OK(t)
	f.home.Run("revoke", "ship").OK(t)
	rig.Eventually(t, "home has acted", func() bool { return len(f.home.Events("revoked")) > 0 })
	f.awaitPending(0)

	f.uplink.Cut()
	f.restore(backup, "--no-hold").OK(t)
	f.expect(old)
	f.awaitFreshness("index.html", "unconfirmed")
	f.restore(backup, "--hold").OK(t)
	f.expectStatus(http.StatusServiceUnavailable, "", "index.html", "notes/a.txt")
	before := f.sent()
	f.uplink.Restore()
	f.await(later)
	f.expectStatus(http.StatusNotFound, "gone.txt", "notes/a.txt")
	if cost := f.sent() - before; cost > 1_050_000 || !strings.Contains(publisher.Stderr(), "once acknowledged") {
		t.Errorf("the refill took %d bytes, and the agent logged:\n%s", cost, publisher.Stderr())
	}
	// Nothing that was revoked or might have been used since the backup comes back.
	if r := rig.Get(link); r.Status != http.StatusNotFound {
		t.Errorf("the revoked link answers %d", r.Status)
	}
	expectOutput(t, rig.NewAgent(t).Run("join", unused), 1, "did not issue")
	rig.Eventually(t, "the neighbor hands the revocation back", func() bool { return strings.Contains(f.home.Run("list").OK(t), "revoked") })
	expectOutput(t, ship.Once(t.TempDir()), 1, "revoked")
}

func TestBackupAndRestoreOverwriteNothingElse(t *testing.T) {
	t.Parallel()
	f, other, backup := newField(t), rig.StartHome(t), t.TempDir()
	f.seed(tree{"a": []byte("a")})
	f.home.Run("backup", backup).OK(t)
	expectRefusal(t, f.home.Run("backup", f.folder), 1, "other than a backup", "empty directory")
	expectRefusal(t, other.Run("backup", backup), 1, "another home", "another directory")
	expectRefusal(t, rig.Run(t, rig.HomeServer, "restore", f.folder, "--data", t.TempDir()), 1, "not a backup", "home-server backup")
	expectRefusal(t, rig.Run(t, rig.HomeServer, "serve", "--data", backup), 1, "home-backup", "--data")
	expectRefusal(t, rig.Run(t, rig.HomeServer, "list", "--data", t.TempDir()), 1, "no home server", "--data")
	other.Stop()
	expectRefusal(t, other.Run("restore", backup), 1, "holds a home already", "--data")
}

func TestCheckFindsDamageAndHasItSentAgain(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{"small.txt": []byte("a small file"), "large.bin": noise("large", 9_000_000), "sound.bin": noise("sound", 5000), "lost.bin": noise("lost", 7000)}
	f.seed(files)
	expectOutput(t, f.home.Run("check"), 0, "Checked 9.0 MB")
	// Of the large file it takes the largest piece, since smaller ones may have been merged into that.
	var damaged int64
	var largest piece
	for _, p := range piecesOf(t, f.home) {
		switch {
		case p.size == 7000:
			p.replace(nil)
		case p.size == 12:
			p.replace([]byte("a smell file"))
		case p.size > damaged:
			largest, damaged = p, p.size
		}
	}
	largest.replace(noise("rot", int(damaged)))
	f.home.Restart() // A node has sound copies until then.
	expectOutput(t, f.home.Run("check"), 3, "camp/small.txt", "camp/large.bin", "camp/lost.bin", "3 pieces are damaged")
	rig.Eventually(t, "it is no longer served", func() bool { return f.peek("large.bin").Status == http.StatusServiceUnavailable })
	f.expect(tree{"sound.bin": files["sound.bin"]})
	before := f.sent()
	// Even an agent that sends only on demand is asked for it.
	f.agent.Publish(f.folder, "--mode", "pull")
	f.await(files)
	// It begins to send before it has heard which bytes are lacking.
	if cost := f.sent() - before; cost > damaged+3_000_000 {
		t.Errorf("mending %d bytes took %d", damaged, cost)
	}
	expectOutput(t, f.home.Run("check"), 0, "Checked")
}

func TestFetchBringsASiteToANewLaptop(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{".fieldcast.toml": []byte(privateNotes), "index.html": []byte("hello"), "empty": {}, "地図/a b%#?.bin": noise("map", 3_000_000),
		"notes/names.txt": []byte("private")}
	f.seed(files)
	laptop, folder := rig.Join(t, f.home.InviteThrough(f.uplink, "camp")), filepath.Join(t.TempDir(), "new")
	writeTree(t, folder, tree{"index.html": []byte("mine"), "notes/names.txt": files["notes/names.txt"]})
	// A copy that has lost its rules would make the notes public.
	expectOutput(t, laptop.Once(folder), 1, "keep files from readers", "mobile-agent fetch")
	f.expectStatus(http.StatusNotFound, "notes/names.txt")
	must(0, os.RemoveAll(filepath.Join(folder, "notes")))

	expectOutput(t, laptop.Run("fetch", folder), 3, "index.html: something else is there", "Wrote 3 files")
	files["index.html"] = []byte("mine")
	expectTree(t, folder, files)
	before := f.sent()
	laptop.Once(folder).OK(t)
	f.expect(tree{"index.html": []byte("mine")})
	if f.expectStatus(http.StatusNotFound, "notes/names.txt"); f.sent()-before > 30_000 {
		t.Errorf("the new laptop sent %d bytes", f.sent()-before)
	}
	expectOutput(t, f.agent.Run("fetch", t.TempDir()), 1, "another device")

	// A fetch waits through an outage, and a private file is held under rules that would publish it.
	laptop = rig.Join(t, f.home.InviteThrough(f.uplink, "camp"))
	other := t.TempDir()
	writeTree(t, other, tree{".fieldcast.toml": []byte("private = []")})
	f.uplink.Cut()
	expectOutput(t, laptop.Run("fetch", other, "--timeout", "1s"), 3, "run it again")
	fetch := laptop.Start("fetch", other)
	f.uplink.Restore()
	expectOutput(t, fetch.Result(), 0, "Wrote 4 files")
	expectOutput(t, laptop.Once(other), 3, "notes/names.txt", "mobile-agent confirm")
	f.expectStatus(http.StatusNotFound, "notes/names.txt")
}

func TestFilesOfAnEarlierDeviceStayUntilTheyAreDisowned(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{"kept.txt": []byte("kept"), "left.txt": []byte("left")}
	f.seed(files)
	f.remove("left.txt")
	f.agent = rig.Join(t, f.home.Invite("camp"))
	expectOutput(t, f.agent.Once(f.folder), 0, "1 file from an earlier device")
	f.expect(files)
	f.agent.Once(f.folder, "--confirm-deletions").OK(t)
	f.expectStatus(http.StatusNotFound, "left.txt")
	f.agent.Run("restore", "left.txt").OK(t)
	expectTree(t, f.folder, files)
}

func TestPublisherRestoresReplacedAndDeletedVersions(t *testing.T) {
	t.Parallel()
	f := newField(t)
	first := tree{"report.txt": []byte("first"), "photos/a.jpg": noise("a", 300_000), "photos/b.jpg": noise("b", 1000)}
	f.seed(first)
	expectOutput(t, f.agent.Run("history"), 0, "no replaced")
	f.seed(tree{"report.txt": []byte("second")})
	f.remove("photos")
	f.write(tree{"report.txt": []byte("third")})
	publisher := f.agent.Publish(f.folder)
	f.await(tree{"report.txt": []byte("third")})
	f.awaitGone("photos/a.jpg", "photos/b.jpg", "photos/")
	lines := strings.Split(f.agent.Run("history").OK(t), "\n")
	if len(lines) != 5 || !strings.Contains(lines[1], "deleted") || !strings.Contains(lines[3], "replaced") {
		t.Fatalf("history prints %q", lines)
	}
	before := f.sent()
	expectOutput(t, f.agent.Run("restore", "."), 0, "Wrote 2 files")
	f.agent.Run("restore", "report.txt").OK(t)
	f.await(tree{"report.txt": []byte("second")})
	f.agent.Run("restore", "report.txt", "--from", strings.Fields(lines[3])[0]).OK(t)
	if f.await(first); f.sent()-before > 100_000 {
		t.Errorf("restoring sent %d bytes", f.sent()-before)
	}
	expectRefusal(t, f.agent.Run("restore", "never.txt"), 1, "no such version", "history")

	// What home has never had is not overwritten.
	publisher.Stop()
	f.write(tree{"report.txt": []byte("unsent")})
	expectOutput(t, f.agent.Run("restore", "report.txt"), 3, "left as it is")
	aside := t.TempDir()
	f.agent.Run("restore", "report.txt", "--to", aside).OK(t)
	expectTree(t, aside, tree{"report.txt": []byte("second")})
}
