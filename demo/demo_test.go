package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/browser"
	"github.com/fieldcast/fieldcast/internal/rig"
)

const program rig.Program = "demo"

func TestMain(m *testing.M) { rig.Main(m) }

// startDemo runs the demo with no other program on its PATH. When the test ends, the
// demo must stop cleanly and leave no file behind.
func startDemo(t *testing.T, args ...string) addresses {
	temp := t.TempDir()
	demo := rig.StartEnv(t, []string{"TMPDIR=" + temp, "PATH="}, program, args...)
	rig.Eventually(t, "the demo prints its addresses", func() bool {
		return !demo.Running() || strings.Count(demo.Stdout(), "\n") == 3
	})
	words := strings.Fields(demo.Stdout())
	if len(words) != 6 {
		t.Fatalf("the demo printed %q", demo.Stdout())
	}
	t.Cleanup(func() {
		if code := demo.Stop(); code != 0 {
			t.Errorf("exit code %d", code)
		}
		if left, err := os.ReadDir(temp); len(left) != 0 || err != nil {
			t.Errorf("left behind: %v, %v", left, err)
		}
	})
	return addresses{site: words[1], player: words[3], console: words[5]}
}

func TestSampleSiteAndClipReachABrowser(t *testing.T) {
	chromium := browser.Start(t)
	at := startDemo(t)
	chromium.Open(at.player).WaitFrames(60) // More than the clip holds, so it loops.
	chromium.Open(at.console).WaitText("#live-rows", clipName)
	site := chromium.Open(at.site)
	site.WaitText(".tiles", clipName)
	site.Follow("about")
	site.Wait(`frames[0].document.querySelector("#state").textContent === "Live"`)
}

func TestFolderIsPublishedAndFollowed(t *testing.T) {
	folder := t.TempDir()
	write := func(text string) {
		if err := os.WriteFile(filepath.Join(folder, "note.txt"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("first")
	at := startDemo(t, folder)
	for _, url := range []string{at.site, at.player, at.console} {
		if got := rig.Get(url); got.Status != http.StatusOK {
			t.Errorf("%s: %d, %v", url, got.Status, got.Err)
		}
	}
	awaitNote := func(text string) {
		rig.Eventually(t, "home serves "+text, func() bool { return string(rig.Get(at.site+"note.txt").Body) == text })
	}
	awaitNote("first")
	write("second")
	awaitNote("second")
}

func TestMissingFolderIsOneLine(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	got := rig.Run(t, program, missing)
	if got.Code != 1 || got.Stdout != "" || strings.Count(got.Stderr, "\n") != 1 || !strings.Contains(got.Stderr, "no folder "+missing) {
		t.Errorf("%+v", got)
	}
}
