package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/fieldcast/fieldcast/internal/browser"
	"github.com/fieldcast/fieldcast/internal/rig"
)

// listedLink is an item of `share --json`.
type listedLink struct {
	ID, Kind, Target   string
	Expires            time.Time
	Room               int64
	Revoked, Confirmed bool
}

func (f *field) listLinks() (list []listedLink) {
	f.t.Helper()
	if err := json.Unmarshal([]byte(f.agent.Run("share", "--json").OK(f.t)), &list); err != nil {
		f.t.Fatal(err)
	}
	return list
}

func expectLinkStatus(t *testing.T, link string, want int) {
	t.Helper()
	if r := rig.Get(link); r.Status != want {
		t.Errorf("%s answers %d %.40q; want %d", link, r.Status, r.Body, want)
	}
}

func TestLinksAreListedAndEachCanBeRevoked(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{".fieldcast.toml": []byte(privateNotes), "notes/a.txt": secretText})
	f.agent.Publish(f.folder, "--lan", rig.FreeAddress(t))
	file := f.agent.Run("share", "notes/a.txt", "--expires", "2h").OK(t)
	folder := f.agent.Run("share", "notes").OK(t)
	upload := f.agent.Run("share", "photos", "--upload", "--limit", "1MB").OK(t)

	list := f.listLinks()
	if len(list) != 3 || list[0].Kind != "file" || list[0].Target != "notes/a.txt" || !list[0].Confirmed ||
		time.Until(list[0].Expires).Round(time.Hour) != 2*time.Hour || list[1].Kind != "folder" || list[2].Kind != "upload" || list[2].Room != 1_000_000 {
		t.Fatalf("the links are %+v", list)
	}
	expectOutput(t, f.agent.Run("share"), 0, list[0].ID, "notes/a.txt", "everything in notes/", "uploads to photos/")
	token := strings.Split(file, "/")[5]
	for _, name := range must(filepath.Glob(filepath.Join(f.agent.State, "state.db*"))) {
		if strings.Contains(string(must(os.ReadFile(name))), token) {
			t.Errorf("%s holds the token", name)
		}
	}

	f.agent.Run("share", "--revoke", list[0].ID).OK(t)
	f.agent.Run("share", "--revoke", list[2].ID).OK(t)
	expectLinkStatus(t, file, http.StatusNotFound)
	expectLinkStatus(t, upload, http.StatusNotFound)
	expectLinkStatus(t, folder, http.StatusOK)
	if left := f.listLinks(); len(left) != 1 || left[0].ID != list[1].ID {
		t.Errorf("what is left is %+v", left)
	}
	made := f.agent.Run("share", "notes", "--json")
	expectOutput(t, made, 0, `"id": "`+f.listLinks()[1].ID, `"url": "`+f.home.URL)
	expectOutput(t, f.agent.Run("share", "--revoke", ""), 2, "empty")
	expectOutput(t, f.agent.Run("share", ""), 2, "empty")
}

func TestARevocationIsShownUntilHomeHasHeard(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{".fieldcast.toml": []byte(privateNotes), "notes/a.txt": secretText})
	link := f.agent.Run("share", "notes/a.txt").OK(t)
	f.uplink.Cut()
	expectOutput(t, f.agent.Run("share", "--revoke", link), 3, "honours it until")
	f.agent.Run("share", "notes").OK(t)
	if list := f.listLinks(); len(list) != 2 || !list[0].Revoked || list[0].Confirmed || list[1].Revoked || list[1].Confirmed {
		t.Errorf("while home is out of reach, the links are %+v", list)
	}
	expectOutput(t, f.agent.Run("share", "--list"), 0, "works until home has heard")
	expectOutput(t, f.agent.Run("status"), 0, "1 revoked link")

	f.uplink.Restore()
	f.agent.Publish(f.folder)
	rig.Eventually(t, "home has heard", func() bool {
		list := f.listLinks()
		return len(list) == 1 && list[0].Confirmed
	})
	expectLinkStatus(t, link, http.StatusNotFound)
	if status := f.agent.Run("status").OK(t); strings.Contains(status, "revoked link") {
		t.Errorf("status still says\n%s", status)
	}
}

func TestALinkDoesNotOpenWhatLaterTakesItsPath(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{".fieldcast.toml": []byte(privateNotes), "index.txt": []byte("public"), "notes/gone.txt": []byte("gone"), "notes/plan": []byte("plan"),
		"notes/edited.txt": []byte("first"), "notes/witnesses.txt": secretText})
	f.agent.Publish(f.folder)
	gone := f.agent.Run("share", "notes/gone.txt").OK(t)
	plan := f.agent.Run("share", "notes/plan").OK(t)
	edited := f.agent.Run("share", "notes/edited.txt").OK(t)
	all := f.agent.Run("share", "notes").OK(t)
	awaitText := func(link, text string) {
		t.Helper()
		rig.Eventually(t, link+" opens", func() bool { return string(rig.Get(link).Body) == text })
	}

	f.remove("notes/gone.txt")
	rig.Eventually(t, "the deletion arrives", func() bool { return rig.Get(all+"gone.txt").Status == http.StatusNotFound })
	f.rename("notes/witnesses.txt", "notes/gone.txt")
	f.remove("notes/plan")
	f.write(tree{"notes/plan/names.txt": []byte("names"), "notes/.saving": []byte("second")})
	f.rename("notes/.saving", "notes/edited.txt")

	awaitText(all+"gone.txt", string(secretText))
	awaitText(all+"plan/names.txt", "names")
	awaitText(edited, "second")
	expectLinkStatus(t, gone, http.StatusNotFound)
	expectLinkStatus(t, plan+"/names.txt", http.StatusNotFound)
}

func TestALinkToTheWholeSiteMustBeMeant(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{".fieldcast.toml": []byte(privateNotes), "notes/a.txt": secretText})
	for _, path := range []string{".", "notes/..", f.folder} {
		expectRefusal(t, f.agent.Run("share", path), 1, "every private file", "--whole-site")
	}
	expectLinkStatus(t, f.agent.Run("share", ".", "--whole-site").OK(t)+"notes/a.txt", http.StatusOK)
	expectOutput(t, f.agent.Run("share"), 0, "the whole site, with every private file")
}

func TestTheConsoleListsLinksAndMakesOneForADoubleClick(t *testing.T) {
	t.Parallel()
	chromium, f := browser.Start(t), newField(t)
	f.seed(tree{".fieldcast.toml": []byte(privateNotes), "notes/a.txt": secretText})
	console := chromium.Open(f.agent.Publish(f.folder).URL, "status of 409")
	console.WaitText("#site", "camp")
	// The button is pressed twice at once, and again when the answer has come.
	makeLink := func(path, answer string) string {
		console.Do(chromedp.SendKeys(chromedp.CSS("#link-path"), path))
		browser.Eval[bool](console, `(button => !button.click() && !button.click())(document.querySelector("#link-make"))`)
		console.WaitText("#link-state", answer)
		console.Wait(`!document.querySelector("#link-make").disabled`)
		link := browser.Eval[string](console, `document.querySelector("#link-url").href`)
		console.Click("#link-make")
		return link
	}
	first := makeLink("notes/a.txt", "Whoever has this link")
	second := makeLink("notes", "Whoever has this link")
	browser.Eval[bool](console, "Boolean(window.confirm = text => !text.includes('every private file'))")
	makeLink(".", "No link was made")

	console.Do(chromedp.Reload())
	console.WaitText("#links", "everything in notes/")
	if list := f.listLinks(); len(list) != 2 {
		t.Fatalf("the links are %+v", list)
	}
	console.Click("#links button")
	console.WaitText("#link-state", "Revoked.")
	expectLinkStatus(t, first, http.StatusNotFound)
	expectLinkStatus(t, second, http.StatusOK)

	f.uplink.Cut()
	console.Click("#links button")
	console.WaitText("#links", "works until home has heard")
	f.uplink.Restore()
	console.Wait(`document.querySelector("#links").hidden`)
	expectLinkStatus(t, second, http.StatusNotFound)
}
