package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/fieldcast/fieldcast/internal/browser"
	"github.com/fieldcast/fieldcast/internal/rig"
)

// scriptedSite has a page that tries what browsers keep for an origin, and notes in
// window.tried what worked. Its service worker serves a page of its own, kept.html.
var scriptedSite = tree{
	"index.html": []byte(`<!doctype html><title>camp</title><link rel="icon" href="data:,"><script type="module" src="app.js"></script>
		<form action="sent.html"><button id="send" name="q" value="1">Send</button></form>`),
	"app.js": []byte(`import { word } from "./word.js";
		const tried = { module: word };
		const attempt = async (name, act) => { try { tried[name] = Boolean(await act()); } catch { tried[name] = false; } };
		await attempt("storage", () => (localStorage.secret = "camp's"));
		await attempt("cookies", () => (document.cookie = "secret=1"));
		await attempt("worker", async () => (await navigator.serviceWorker.register("worker.js")) && navigator.serviceWorker.ready);
		await attempt("camera", () => navigator.mediaDevices.getUserMedia({ video: true }));
		await attempt("fetch", async () => (await fetch("data.json", { headers: { "X-Requested-With": "app" } })).headers.get("ETag"));
		await attempt("missing", async () => (await fetch("missing.json")).status === 404);
		document.body.append((window.tried = JSON.stringify(tried)));`),
	"word.js": []byte(`export const word = true;`),
	"worker.js": []byte(`addEventListener("fetch", (event) => event.request.url.endsWith("kept.html") &&
		event.respondWith(new Response('<title>from the worker</title><link rel="icon" href="data:,">', { headers: { "Content-Type": "text/html" } })));`),
	"kept.html": []byte(`<title>from home</title><link rel="icon" href="data:,">`),
	"sent.html": []byte(`<title>sent</title><link rel="icon" href="data:,">`),
	"data.json": []byte(`{}`),
}

const (
	triedUnrestricted = `{"module":true,"storage":true,"cookies":true,"worker":true,"camera":true,"fetch":true,"missing":true}`
	triedSandboxed    = `{"module":true,"storage":false,"cookies":false,"worker":false,"camera":false,"fetch":true,"missing":true}`
)

// expectTried loads scriptedSite's page.
func expectTried(t *testing.T, tab *browser.Tab, url, want string) {
	t.Helper()
	tab.Do(chromedp.Navigate(url))
	tab.Wait(fmt.Sprintf("window.tried === %q", want))
}

func isSandboxed(r rig.Response) bool {
	return strings.HasPrefix(r.Header.Get("Content-Security-Policy"), "sandbox ")
}

// getAtHost asks a server for a path under another of its names.
func getAtHost(t *testing.T, server *rig.Home, host, path string) rig.Response {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+path, nil))
	request.Host = host
	response := must(http.DefaultTransport.RoundTrip(request))
	defer response.Body.Close()
	return rig.Response{Status: response.StatusCode, Header: response.Header}
}

func TestASecondSiteTakesTheOriginFromTheFirst(t *testing.T) {
	chromium, f := browser.Start(t), newField(t)
	f.seed(scriptedSite)
	tab := chromium.Open("about:blank", "another host: "+f.home.URL, "missing.json")
	expectTried(t, tab, f.url(""), triedUnrestricted)
	tab.Do(chromedp.Navigate(f.url("kept.html")))
	tab.Wait(`document.title === "from the worker"`)

	folder := t.TempDir()
	writeTree(t, folder, scriptedSite)
	rig.Join(t, f.home.Invite("ship")).Once(folder).OK(t)
	expectTried(t, tab, f.home.URL+"/ship/", triedSandboxed)
	// The browser has camp's page in its cache, and is answered with 304.
	expectTried(t, tab, f.url(""), triedSandboxed)
	// The service worker may still answer, but then it is replaced and the page reloads.
	tab.Do(chromedp.Navigate(f.url("kept.html")))
	tab.Wait(`document.title === "from home"`)

	// What browsers have stored for the origin outlasts a site.
	f.home.Run("revoke", "ship").OK(t)
	f.home.Restart()
	expectTried(t, tab, f.url(""), triedSandboxed)
}

func TestInviteSaysWhatSharingAnOriginChanges(t *testing.T) {
	t.Parallel()
	home := startHome(t)
	for _, c := range []struct {
		name, role string
		told       bool
	}{{"camp", "site", false}, {"camp", "site", false}, {"north", "neighbor", false}, {"ship", "site", true}, {"anna", "camera", true}} {
		invited := home.Run("invite", c.name, "--role", c.role)
		if strings.Contains(invited.Stderr, "--site-domain") != c.told || strings.Contains(invited.OK(t), "\n") {
			t.Errorf("inviting %s prints %q and %q", c.name, invited.Stdout, invited.Stderr)
		}
	}
}

func TestSandboxedSitesKeepWhatNeedsNoOrigin(t *testing.T) {
	chromium, f := browser.Start(t), newField(t)
	rig.Join(t, f.home.Invite("ship"))
	f.write(scriptedSite)
	f.write(tree{"files/well.jpg": fromAPhone("well"), "files/report.pdf": []byte("%PDF-1.1\n"),
		"files/clip.webm": must(exec.Command(rig.Need(t, "ffmpeg"), "-f", "lavfi", "-i", smallPicture, "-t", "1", "-c:v", "libvpx", "-f", "webm", "-").Output())})
	f.agent.Publish(f.folder)
	f.await(scriptedSite)
	rig.Eventually(t, "the other files arrive", func() bool {
		return f.peek("files/well.jpg").Status == http.StatusOK && f.peek("files/clip.webm").Status == http.StatusOK && f.peek("files/report.pdf").Status == http.StatusOK
	})

	tab := chromium.Open(f.url("sent.html"), "status of 404")
	expectTried(t, tab, f.url(""), triedSandboxed)
	tab.Click("#send")
	tab.Wait(`document.title === "sent" && location.search === "?q=1"`)
	tab.Do(chromedp.Navigate(f.url("files/well.jpg")))
	tab.Wait(`document.images[0].naturalWidth > 0`)
	tab.Do(chromedp.Navigate(f.url("files/clip.webm")))
	tab.Wait(`document.querySelector("video").videoWidth > 0`)
	if isSandboxed(f.get("files/report.pdf")) || !isSandboxed(f.get("files/report.pdf/")) {
		t.Error("a PDF is sandboxed, or a folder with such a name is not")
	}

	listing := f.get("files/").Header
	unchanged := f.get("files/", "If-None-Match", listing.Get("ETag")).Header
	if name := "Content-Security-Policy"; !slices.Equal(unchanged.Values(name), listing.Values(name)) {
		t.Errorf("a cached listing is left with the policies %q", unchanged.Values(name))
	}
	tab.Do(chromedp.Navigate(f.url("files/")))
	f.write(tree{"files/later.txt": []byte("later")})
	tab.WaitText("table", "later.txt")
	f.remove("files")
	tab.WaitText("h1", "Not found")
}

func TestAPhonesPageClearsWhatASiteLeftOnItsOrigin(t *testing.T) {
	chromium, f := browser.Start(t), newField(t)
	f.seed(scriptedSite)
	tab := chromium.Open(f.url("sent.html"), "missing.json")
	expectTried(t, tab, f.url(""), triedUnrestricted)
	// Without a camera, that address takes nothing from the site.
	tab.Do(chromedp.Navigate(f.home.URL + "/_/camera/anna"))
	tab.Do(chromedp.Navigate(f.url("kept.html")))
	tab.Wait(`document.title === "from the worker" && localStorage.secret`)

	_, token, _ := strings.Cut(f.home.Invite("anna", "--role", "camera"), "#")
	browser.Eval[bool](tab, fmt.Sprintf(`Boolean(window.phone = open(%q))`, f.home.URL+"/_/camera/anna#"+token))
	tab.Wait(`phone.closed || phone.location.hash`)
	if browser.Eval[bool](tab, `!phone.closed`) {
		t.Error("a tab of the site can read the phone's token")
	}
	phone := chromium.Open(f.home.URL + "/_/camera/anna#" + token)
	phone.Wait(`window.origin !== "null" && localStorage.length === 0`)
	tab.Do(chromedp.Navigate(f.url("kept.html")))
	tab.Wait(`document.title === "from home"`)
	expectTried(t, tab, f.url(""), triedSandboxed)
}

func TestACameraLeavesThePlainOriginToALoneSite(t *testing.T) {
	t.Parallel()
	const plain = "home.example:8080"
	f := newField(t, "--public-url", "http://"+plain)
	f.seed(scriptedSite)
	f.home.Invite("anna", "--role", "camera")
	// Browsers allow the camera on loopback, and over plain HTTP nowhere else.
	for host, hasCamera := range map[string]bool{plain: false, f.home.HTTP: true} {
		if isSandboxed(getAtHost(t, f.home, host, "/_/camera/anna")) == hasCamera || isSandboxed(getAtHost(t, f.home, host, "/camp/")) != hasCamera {
			t.Errorf("at %s the origin has the wrong owner", host)
		}
	}
}

func TestASitesOwnHostServesNobodyElsesToken(t *testing.T) {
	chromium, f := browser.Start(t), newField(t, "--site-domain", "sites.localhost")
	f.seed(scriptedSite)
	rig.Join(t, f.home.Invite("ship"))
	f.home.Invite("anna", "--role", "camera")
	link := strings.TrimPrefix(f.agent.Run("share", "sent.html").OK(t), f.home.URL)
	for _, c := range []struct {
		site, path string
		want       int
	}{{"camp", link, 200}, {"ship", link, 404}, {"anna", "/_/camera/anna", 200}, {"camp", "/_/camera/anna", 404}} {
		r := getAtHost(t, f.home, c.site+".sites.localhost", c.path)
		if r.Status != c.want || r.Header.Get("Clear-Site-Data") != "" {
			t.Errorf("%s at the host of %s: %d %v", c.path, c.site, r.Status, r.Header)
		}
	}
	own := strings.Replace(f.home.URL, "127.0.0.1", "camp.sites.localhost", 1)
	expectTried(t, chromium.Open(own+"/sent.html", "missing.json"), own+"/", triedUnrestricted)
}

func TestPagesThatHoldATokenShareNoOriginEvenWithALoneSite(t *testing.T) {
	chromium, f := browser.Start(t), newField(t)
	f.home.StartNeighbor("north")
	f.write(scriptedSite)
	lan := rig.FreeAddress(t)
	f.agent.Publish(f.folder, "--lan", lan)
	f.await(scriptedSite)
	feed := f.agent.Start("feed", "gps", "--private")
	writeLines(feed, "first")

	player := chromium.Open(f.agent.Run("share", "--live", "gps").OK(t), "/_/whep")
	player.WaitText("#feed", "first")
	inbox := chromium.Open(f.agent.Run("share", "photos", "--upload").OK(t))
	phone := t.TempDir()
	writeTree(t, phone, tree{"note.txt": []byte("note")})
	inbox.Do(chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{filepath.Join(phone, "note.txt")}))
	inbox.WaitText("#sent", "Added")
	for name, tab := range map[string]*browser.Tab{"a private player": player, "an upload link's page": inbox} {
		if origin := browser.Eval[string](tab, "window.origin"); origin != "null" {
			t.Errorf("%s has the origin %s", name, origin)
		}
	}
	expectTried(t, chromium.Open("http://"+lan+"/camp/sent.html", "missing.json"), "http://"+lan+"/camp/", triedUnrestricted)
}

func TestAMirrorOfOneSiteLeavesItTheOrigin(t *testing.T) {
	t.Parallel()
	f := newField(t)
	page := tree{"index.html": []byte("<p>page")}
	f.seed(page)
	rig.Join(t, f.home.Invite("ship")).Once(f.folder).OK(t)
	f.home.Invite("anna", "--role", "camera")
	one, all := audience{t, f.home.StartMirror("one", false, "--site", "camp")}, audience{t, f.home.StartMirror("all", false)}
	one.await(page)
	all.await(page)
	rig.Eventually(t, "ship is mirrored", func() bool { return rig.Get(all.home.URL+"/ship/").Status == http.StatusOK })
	if isSandboxed(one.get("")) || !isSandboxed(all.get("")) {
		t.Errorf("the mirror of one site answers %v, and that of all %v", one.get("").Header, all.get("").Header)
	}
}

func TestEveryNodeHearsThatAnOriginIsShared(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t)
	first, second := audience{t, cluster.StartNode()}, audience{t, cluster.StartNode()}
	folder, page := t.TempDir(), tree{"index.html": []byte("<p>page")}
	writeTree(t, folder, page)
	rig.Join(t, first.home.Invite("camp")).Once(folder).OK(t)
	second.await(page)
	if isSandboxed(first.get("")) || isSandboxed(second.get("")) {
		t.Error("a lone site is sandboxed")
	}
	first.home.Invite("anna", "--role", "camera")
	rig.Eventually(t, "both nodes sandbox the site", func() bool { return isSandboxed(first.get("")) && isSandboxed(second.get("")) })
}
