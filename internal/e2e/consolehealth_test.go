//go:build unix

package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/fieldcast/fieldcast/internal/browser"
	"github.com/fieldcast/fieldcast/internal/rig"
)

// awaitBadge waits for the console's badge to hold a text, and checks its colour at that moment.
func awaitBadge(t *testing.T, console *browser.Tab, text string, green bool) {
	t.Helper()
	console.Wait(`(badge => badge.textContent.includes("` + text + `") && (window.seen = badge.className))(document.querySelector("#state"))`)
	if class := browser.Eval[string](console, "window.seen"); strings.Contains(class, "good") != green {
		t.Errorf("the badge %q has the class %q", text, class)
	}
}

func TestTheConsoleIsGreenOnlyWhileAllIsWell(t *testing.T) {
	t.Parallel()
	chromium, f := browser.Start(t), newField(t)
	f.write(tree{"a.txt": []byte("a")})
	publisher := f.agent.Publish(f.folder)
	console := chromium.Open(publisher.URL, "net::ERR_")
	console.WaitText("#pause", "Pause")
	console.Click("#pause")
	console.WaitText("#pause", "Resume")
	awaitBadge(t, console, "Online", false)
	console.WaitText("#warnings", "paused")
	console.Click("#pause")
	awaitBadge(t, console, "Online, up to date", true)

	f.uplink.Cut()
	awaitBadge(t, console, "Offline", false)
	f.uplink.Restore()
	awaitBadge(t, console, "Online, up to date", true)

	publisher.Freeze()
	awaitBadge(t, console, "No answer", false)
	console.WaitText("#pending", "Unknown")
	if err := syscall.Kill(publisher.Pid(), syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	awaitBadge(t, console, "Online, up to date", true)
}

func TestTheConsoleReleasesOnlyTheHeldFilesThatItShowed(t *testing.T) {
	t.Parallel()
	chromium, f := browser.Start(t), newField(t)
	other := []byte("another private text, which is long enough to be told apart")
	f.seed(tree{".fieldcast.toml": []byte(privateNotes), "notes/a.txt": secretText, "notes/b.txt": other})
	console := chromium.Open(f.agent.Publish(f.folder).URL, "status of 400")
	f.rename("notes/a.txt", "a.txt")
	console.WaitText("#privacy-files", "it was the private notes/a.txt")
	awaitBadge(t, console, "needs attention", false)
	console.Wait(`!document.querySelector("#release").disabled`)

	// The page hears nothing new while a second file is held.
	browser.Eval[bool](console, `{
		const [real, fresh] = [fetch, new Promise(resolve => window.catchUp = resolve)];
		window.fetch = async (url, init) => {
			if (url === "/api/status") {
				window.behind = true;
				await fresh;
			}
			return real(url, init);
		};
		true
	}`)
	console.Wait("window.behind")
	f.rename("notes/b.txt", "b.txt")
	rig.Eventually(t, "both are held", func() bool { return strings.Contains(f.agent.Run("status").OK(t), "2 files are held") })
	console.Click("#release")
	console.WaitText("#refusal", "has changed since it was shown")
	f.expectStatus(http.StatusNotFound, "a.txt", "b.txt")

	browser.Eval[bool](console, "!window.catchUp()")
	console.WaitText("#release", "Make 2 files public")
	console.Wait(`!document.querySelector("#release").disabled`)
	console.Click("#release")
	f.await(tree{"a.txt": secretText, "b.txt": other})
	awaitBadge(t, console, "Online, up to date", true)
}
