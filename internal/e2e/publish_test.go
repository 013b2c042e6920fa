package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

func TestRealTreeComesBackByteForByte(t *testing.T) {
	t.Parallel()
	goroot := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	folder := filepath.Join(goroot, "src", "net")
	files, size := readTree(t, folder), 0
	maps.DeleteFunc(files, func(path string, _ []byte) bool { return strings.Contains("/"+path, "/.") })
	for _, data := range files {
		size += len(data)
	}
	if len(files) < 300 {
		t.Fatalf("%s has only %d files", folder, len(files))
	}

	f := newField(t)
	publisher := f.agent.Publish(folder)
	f.await(files)
	f.awaitFreshness("net.go", "current")
	t.Logf("%d files of %d bytes took %d bytes of uplink", len(files), size, f.sent())
	if f.sent() > int64(size)*11/10 {
		t.Errorf("%d bytes of files took %d bytes of uplink", size, f.sent())
	}

	publisher.Kill()
	f.awaitFreshness("net.go", "unconfirmed")
	f.expect(files)
	f.home.Restart()
	f.expect(files)

	before := f.sent()
	f.agent.Once(folder).OK(t)
	if cost := f.sent() - before; cost > 10_000 {
		t.Errorf("publishing it again, unchanged, took %d bytes", cost)
	}
}

func TestChangesFollowWhilePublishing(t *testing.T) {
	t.Parallel()
	f := newField(t)
	photo := noise("photo", 500_000)
	files := tree{"keep.txt": []byte("keep"), "edit.txt": []byte("one"), "gone.txt": []byte("gone"), "day1/photo.jpg": photo, "swap": []byte("a file")}
	f.write(files)
	f.agent.Publish(f.folder)
	f.await(files)

	changes := tree{"edit.txt": []byte("two"), "new/deep/er/note.txt": []byte("note"), "empty.txt": nil}
	f.write(changes)
	f.remove("gone.txt")
	f.await(changes)
	f.awaitGone("gone.txt")

	before := f.sent()
	f.rename("day1", "monday")
	f.await(tree{"monday/photo.jpg": photo})
	f.awaitGone("day1/photo.jpg", "day1/")
	f.rename("monday/photo.jpg", "monday/bridge.jpg")
	f.await(tree{"monday/bridge.jpg": photo})
	f.awaitGone("monday/photo.jpg")
	if cost := f.sent() - before; cost > 10_000 {
		t.Errorf("two renames took %d bytes", cost)
	}

	f.remove("swap", "new")
	f.write(tree{"swap/inner.txt": []byte("now a folder")})
	f.await(tree{"swap/inner.txt": []byte("now a folder"), "keep.txt": []byte("keep")})
	f.awaitGone("new/")
	f.expectStatus(http.StatusOK, "swap/")
}

func TestEditorSavesNeverShowAGapOrTheirLitter(t *testing.T) {
	t.Parallel()
	f := newField(t)
	draft := func(n int) []byte { return bytes.Repeat(fmt.Appendf(nil, "draft %d\n", n), 100) }
	f.write(tree{"report.txt": draft(0)})
	f.agent.Publish(f.folder)
	f.await(tree{"report.txt": draft(0)})
	newest := 0
	stop := f.keepReading("report.txt", func(r rig.Response) error {
		var n int
		if _, err := fmt.Sscanf(string(r.Body), "draft %d", &n); err != nil || n < newest || !bytes.Equal(r.Body, draft(n)) {
			return fmt.Errorf("after draft %d came status %d, %.40q", newest, r.Status, r.Body)
		}
		newest = n
		return nil
	})

	// Most editors rename a new file over the old one.
	f.write(tree{"report.txt.tmp": draft(1)})
	f.rename("report.txt.tmp", "report.txt")
	f.await(tree{"report.txt": draft(1)})
	// Vim moves the old one aside first. Emacs keeps files of its own beside it.
	f.rename("report.txt", "report.txt~")
	f.write(tree{"report.txt": draft(2), ".report.txt.swp": []byte("swap"), "#report.txt#": []byte("autosave")})
	f.await(tree{"report.txt": draft(2)})
	// Others truncate it and write again.
	f.write(tree{"report.txt": draft(3)})
	f.await(tree{"report.txt": draft(3)})
	stop()
	f.expectStatus(http.StatusNotFound, "report.txt.tmp", "report.txt~", ".report.txt.swp", "#report.txt#")
}

func TestAwkwardNamesTravelAndHiddenOnesStay(t *testing.T) {
	t.Parallel()
	f := newField(t)
	public := tree{".well-known/security.txt": []byte("contact"), "a/_/b": []byte("inner underscore")}
	for _, name := range []string{"two words.txt", "100%.txt", "%41.txt", "a#b+c&d.txt", "地図/避難所.txt", "cafe\u0301.txt"} {
		public[name] = []byte("called " + name)
	}
	hidden := tree{".env": []byte("1"), ".git/config": []byte("2"), "a/.secret/x": []byte("3"), "Thumbs.db": []byte("4"), "_/health": []byte("5")}
	outside := t.TempDir()
	writeTree(t, outside, tree{"secret.txt": []byte("outside the folder")})
	for name, target := range map[string]string{"loop": ".", "out": outside, "leak.txt": filepath.Join(outside, "secret.txt")} {
		if err := os.Symlink(target, f.name(name)); err != nil {
			t.Log("no links here:", err)
		}
	}
	f.write(hidden)
	f.seed(public)
	f.expect(public)
	f.expect(tree{"caf\u00e9.txt": public["cafe\u0301.txt"]})
	f.expectStatus(http.StatusNotFound, append(hidden.paths(), "leak.txt", "out/secret.txt", "loop/100%.txt")...)
}

func TestMassDeletionIsHeldUntilConfirmed(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files := tree{}
	for i := range 12 {
		files[fmt.Sprintf("old/%02d.txt", i)] = fmt.Append(nil, "file ", i)
	}
	f.seed(files)

	// A move is no deletion.
	f.rename("old", "new")
	f.agent.Once(f.folder).OK(t)
	f.expectStatus(http.StatusNotFound, files.paths()...)
	moved := tree{}
	for path, data := range files {
		moved[strings.Replace(path, "old", "new", 1)] = data
	}
	f.expect(moved)

	expectHeld := func(folder string) {
		t.Helper()
		if r := f.agent.Once(folder); r.Code != 3 || !strings.Contains(lastLine(r), "--confirm-deletions") {
			t.Errorf("got %+v, want exit code 3 and the way to confirm", r)
		}
		f.expect(moved)
	}
	expectHeld(t.TempDir()) // As when a drive is unplugged.
	f.agent.Once(f.folder).OK(t)

	gone, kept := moved.paths()[:7], moved.paths()[7:]
	f.remove(gone...)
	moved["added.txt"] = []byte("other changes go on")
	f.write(tree{"added.txt": moved["added.txt"]})
	expectHeld(f.folder)
	f.agent.Once(f.folder, "--confirm-deletions").OK(t)
	f.expectStatus(http.StatusNotFound, gone...)
	f.expectStatus(http.StatusOK, kept...)
}

func TestWrongFolderDeletesNothingOfASmallSite(t *testing.T) {
	t.Parallel()
	f := newField(t)
	files, wrong := tree{"a.txt": []byte("a"), "b.txt": []byte("bb"), "c.txt": []byte("ccc")}, t.TempDir()
	f.seed(files)
	writeTree(t, wrong, tree{"shopping.txt": []byte("unrelated")})
	if r := f.agent.Once(wrong); r.Code != 3 || !strings.Contains(lastLine(r), "3 deletions are held") {
		t.Errorf("the wrong folder: %+v", r)
	}
	f.expect(files)

	// In the same folder, a few files may go at once.
	f.agent.Once(f.folder).OK(t)
	f.remove("a.txt", "b.txt")
	f.agent.Once(f.folder).OK(t)
	f.expectStatus(http.StatusNotFound, "a.txt", "b.txt", "shopping.txt")
}

func TestTwoSitesShareAHome(t *testing.T) {
	t.Parallel()
	f := newField(t, "--max-connections", "1")
	ship, shipFolder := rig.Join(t, f.home.Invite("ship")), t.TempDir()
	files, shipFiles := tree{}, tree{}
	for _, name := range []string{"a.bin", "b.bin", "c.bin"} {
		files[name], shipFiles[name] = noise(name, 1_000_000), noise("ship "+name, 1_000_000)
	}
	writeTree(t, shipFolder, shipFiles)
	f.write(files)
	ship.Publish(shipFolder)
	f.agent.Publish(f.folder)
	f.await(files)
	for name, data := range shipFiles {
		rig.Eventually(t, "the ship's "+name+" arrives", func() bool { return bytes.Equal(rig.Get(f.home.URL+"/ship/"+name).Body, data) })
	}
}
