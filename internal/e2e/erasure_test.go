package e2e

import (
	"bytes"
	"crypto/sha256"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/home-server/home"
	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

// inDirectory reports whether any file below a directory has some bytes in it. Files may come and go meanwhile.
func inDirectory(dir string, text []byte) (found bool) {
	_ = filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(name)
		found = found || bytes.Contains(data, text)
		return nil
	})
	return found
}

func onMirrorsDisk(mirror *rig.Home, text []byte) bool { return inDirectory(mirror.Data, text) }

// awaitErased waits until a running mirror has no trace of the files' names, bytes and digests.
func awaitErased(mirror audience, files tree) {
	mirror.t.Helper()
	for path, data := range files {
		digest := sha256.Sum256(data)
		rig.Eventually(mirror.t, path+" is erased", func() bool {
			return !onMirrorsDisk(mirror.home, []byte(path)) && !onMirrorsDisk(mirror.home, data) && !onMirrorsDisk(mirror.home, digest[:])
		})
	}
}

func awaitOnDisk(server audience, text []byte) {
	server.t.Helper()
	rig.Eventually(server.t, string(text)+" is on the disk", func() bool { return onMirrorsDisk(server.home, text) })
}

func awaitNothingOwed(mirror audience) {
	mirror.t.Helper()
	rig.Eventually(mirror.t, "nothing is owed", func() bool { return !strings.Contains(mirror.home.Run("list").OK(mirror.t), "owed") })
}

func TestAMirrorThatLosesTrustErasesPrivateFiles(t *testing.T) {
	t.Parallel()
	site, atHome := rawSite(t)
	office := audience{t, atHome.home.StartMirror("office", true)}
	public := tree{"index.html": []byte("hello")}
	site.publish("index.html", public["index.html"])
	earlier, later := []byte("the first list of names"), []byte("the second list of names")
	for _, data := range [][]byte{earlier, later} {
		site.publishPrivate("witnesses/list", data)
		awaitOnDisk(office, data)
	}

	site.publish("notice", []byte("public for now"))
	edited := []byte("a private edit of a public file")
	site.publishPrivate("notice", edited)
	awaitOnDisk(office, edited)

	// An excerpt is sent to the mirror as a part of a private file, and so lies in that one's piece.
	site.moveTo(mirrorServer(office.home))
	public["excerpt"] = later[:10]
	excerpt := site.announce("excerpt", public["excerpt"])
	site.ask(rawCopy(excerpt, later, 0, 10, 0), protocol.VerdictGo)
	site.ask(rawEnd(excerpt), protocol.VerdictHave)
	atHome.await(public)
	awaitNothingOwed(office)

	// This one reaches the mirror alone, which hands it on although it is no longer trusted by then.
	atHome.home.Kill()
	only := []byte("the only copy of a statement")
	site.publishPrivate("witnesses/statement", only)
	office.home.Stop()
	atHome.home.Restart()
	office = restartMirror(t, office.home, "--join", atHome.home.Invite("office", "--role", "mirror"))
	awaitErased(office, tree{"witnesses/list": earlier, "witnesses": later, "statement": only, "private edit": edited})
	office.await(public)
	office.expectStatus(http.StatusNotFound, "notice")
	if !onMirrorsDisk(atHome.home, only) {
		t.Error("home lacks the file that only the mirror had")
	}

	office = restartMirror(t, office.home, "--join", atHome.home.Invite("office", "--role", "mirror", "--private"))
	awaitOnDisk(office, only)
}

func TestAMirrorErasesADroppedSiteOnceHomeHasItAll(t *testing.T) {
	t.Parallel()
	site, atHome := rawSite(t)
	shelter := audience{t, atHome.home.StartMirror("shelter", false)}
	files := tree{"maps/wells.txt": []byte("where the wells are"), "news.txt": []byte("the bridge is down")}
	site.publish("maps/wells.txt", files["maps/wells.txt"])
	awaitOnDisk(shelter, files["maps/wells.txt"])
	atHome.home.Kill()
	site.moveTo(mirrorServer(shelter.home))
	site.publish("news.txt", files["news.txt"])
	shelter.home.Stop()
	mistyped := rig.Run(t, rig.HomeServer, "serve", "--data", shelter.home.Data, "--listen", "127.0.0.1:0", "--tls-listen", "127.0.0.1:0", "--site", "cmap")
	expectRefusal(t, mistyped, 1, "1 file of it that home may lack", "add --site camp")
	expectOutput(t, shelter.home.Run("list"), 0, "1 file owed to home")

	atHome.home.Restart()
	shelter.home.Restart()
	awaitNothingOwed(shelter)
	atHome.expect(files)
	shelter = restartMirror(t, shelter.home, "--site", "ship")
	awaitErased(shelter, files)
	shelter.expectStatus(http.StatusNotFound, "", "news.txt")
	restartMirror(t, shelter.home, "--site", "camp").await(files)
}

func TestARevokedMirrorErasesAllButWhatHomeLacks(t *testing.T) {
	t.Parallel()
	site, atHome := rawSite(t)
	office := audience{t, atHome.home.StartMirror("office", true)}
	files := tree{"index.html": []byte("a public page"), "witnesses/list": []byte("a list of names")}
	site.publish("index.html", files["index.html"])
	site.publishPrivate("witnesses/list", files["witnesses/list"])
	for _, data := range files {
		awaitOnDisk(office, data)
	}
	atHome.home.Kill()
	atHome.home.Run("revoke", "office", "--role", "mirror").OK(t)
	site.moveTo(mirrorServer(office.home))
	only := tree{"news.txt": []byte("the bridge is down")}
	site.publish("news.txt", only["news.txt"])
	atHome.home.Restart()
	awaitErased(office, files)
	office.expectStatus(http.StatusNotFound, "index.html", "news.txt")
	rig.Eventually(t, "the mirror names the remedy", func() bool { return strings.Contains(office.home.Stderr(), "new invite to hand them on") })

	office = restartMirror(t, office.home, "--join", atHome.home.Invite("office", "--role", "mirror"))
	atHome.await(only)
	office.await(tree{"index.html": files["index.html"]})
}

func TestAPublicMirrorErasesTheBytesOfFilesThatBecomePrivate(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		m := f.mirror("shelter", func(c *home.Config) { c.Keep = 30 * 24 * time.Hour })
		earlier, later, moved, shared := noise("earlier", 100), noise("later", 100), noise("moved", 100), noise("shared", 100)
		for _, step := range []tree{{"list": earlier, "moved": moved, "copy": shared, "original": shared}, {"list": later}} {
			for path, data := range step {
				f.write(path, data)
				m.await(time.Minute, path, data)
			}
		}
		f.write(".fieldcast.toml", []byte(`private = ["list", "copy", "notes/"]`))
		time.Sleep(5 * time.Second)
		f.write("notes/moved", moved)
		f.erase("moved")
		time.Sleep(2 * time.Minute)
		for name, data := range map[string][]byte{"an earlier version": earlier, "the last public version": later, "a moved file": moved} {
			if inDirectory(m.data, data) {
				f.t.Errorf("the mirror keeps %s", name)
			}
		}
		m.expect(0, "original", shared, "current")

		f.write(".fieldcast.toml", []byte(`private = ["notes/"]`))
		m.await(time.Minute, "list", later)
	})
}
