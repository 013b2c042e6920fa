package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/fieldcast/fieldcast/internal/browser"
	"github.com/fieldcast/fieldcast/internal/rig"
)

const halfUpload = 300_000

// namesInFolder returns everything in the published folder, hidden files and empty folders too.
func (f *field) namesInFolder() (names []string) {
	_ = fs.WalkDir(os.DirFS(f.folder), ".", func(name string, _ fs.DirEntry, _ error) error {
		names = append(names, name)
		return nil
	})
	return names[1:]
}

// startUpload sends the first half of a file, and waits until the agent is writing it.
func (f *field) startUpload(address string) net.Conn {
	f.t.Helper()
	partials := func() int { return strings.Count(fmt.Sprint(f.namesInFolder()), ".fieldcast-") }
	before := partials()
	target := must(url.Parse(address))
	conn := must(net.Dial("tcp", target.Host))
	f.t.Cleanup(func() { _ = conn.Close() })
	must(fmt.Fprintf(conn, "PUT %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n", target.Path, target.Host, 2*halfUpload))
	must(conn.Write(make([]byte, halfUpload)))
	rig.Eventually(f.t, "the upload is under way", func() bool { return partials() > before })
	return conn
}

func expectUploadAnswer(t *testing.T, conn net.Conn, status int, text string) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(rig.Patience))
	response := must(http.ReadResponse(bufio.NewReader(conn), nil))
	defer response.Body.Close()
	if body := must(io.ReadAll(response.Body)); response.StatusCode != status || !bytes.Contains(body, []byte(text)) {
		t.Errorf("the upload is answered with %d %s; want %d %s", response.StatusCode, body, status, text)
	}
}

func TestAnUploadEndsWithItsLink(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.agent.Publish(f.folder, "--lan", rig.FreeAddress(t))
	expiring := f.startUpload(f.agent.Run("share", "photos", "--upload", "--expires", "8s").OK(t) + "slow.bin")
	link := f.agent.Run("share", "photos", "--upload").OK(t)
	stalled := f.startUpload(link + "stalled.bin")
	finishing := f.startUpload(link + "finishing.bin")

	f.agent.Run("share", "--revoke", link).OK(t)
	_, _ = finishing.Write(make([]byte, halfUpload)) // The agent may have hung up already.
	_, _ = finishing.Read(make([]byte, 1))
	expectUploadAnswer(t, stalled, http.StatusNotFound, "revoked")
	expectUploadAnswer(t, expiring, http.StatusNotFound, "expired")
	if left := f.namesInFolder(); len(left) > 0 {
		t.Errorf("the folder holds %q", left)
	}
}

func TestAKilledUploadGivesBackItsRoomAndItsPartialFile(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.write(tree{"photos/.fieldcast-notes": []byte("the publisher's own")})
	before := f.namesInFolder()
	publisher := f.agent.Publish(f.folder, "--lan", rig.FreeAddress(t))
	link := f.agent.Run("share", "photos", "--upload", "--limit", "1MB").OK(t)
	f.startUpload(link + "first.bin")
	f.startUpload(publisher.URL + "/api/files/dropped.bin")
	expectPut := func(size, status int) {
		t.Helper()
		if r := exchange(http.MethodPut, link+"next.bin", strings.Repeat("x", size), "Expect", "100-continue"); r.Status != status {
			t.Errorf("%d bytes are answered with %d %s; want %d", size, r.Status, r.Body, status)
		}
	}
	expectPut(500_000, http.StatusRequestEntityTooLarge)

	publisher.Restart()
	if after := f.namesInFolder(); !slices.Equal(after, before) {
		t.Errorf("the folder holds %q", after)
	}
	expectPut(900_000, http.StatusCreated)
	expectPut(200_000, http.StatusRequestEntityTooLarge)
}

func TestAnUploadSaysThatTheDiskIsFull(t *testing.T) {
	t.Parallel()
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		t.Skip("this needs Linux's namespaces")
	}
	f := newField(t)
	publisher := rig.StartBinary(t, nil, "unshare", "--map-root-user", "--mount", "sh", "-ec", `mount -t tmpfs -o size=64k none "$0"; exec "$@"`,
		f.folder, rig.Binary(t, rig.MobileAgent), "publish", f.folder, "--state", f.agent.State, "--listen", "127.0.0.1:0", "--lan", rig.FreeAddress(t))
	console := "http://" + must(publisher.Listening())["http"] + "/api/files/"
	link := f.agent.Run("share", "photos", "--upload", "--limit", "120KB").OK(t)
	for _, address := range []string{console, link} {
		r := exchange(http.MethodPut, address+"large.bin", strings.Repeat("x", 100_000))
		if r.Status != http.StatusInsufficientStorage || !bytes.Contains(r.Body, []byte("disk is full")) {
			t.Errorf("%s answers %d %s", address, r.Status, r.Body)
		}
	}
	if r := exchange(http.MethodPut, link+"small.bin", strings.Repeat("x", 50_000)); r.Status != http.StatusCreated {
		t.Errorf("the disk or the link has not got its room back: %d %s", r.Status, r.Body)
	}
}

func TestADropKeepsItsDestination(t *testing.T) {
	t.Parallel()
	chromium, f := browser.Start(t), newField(t)
	console := chromium.Open(f.agent.Publish(f.folder).URL)
	console.WaitText("#pause", "Pause")
	browser.Eval[bool](console, `{
		const into = document.querySelector("#into");
		for (const [folder, files] of [["notes", 30], ["photos", 2]]) {
			into.value = folder;
			const data = new DataTransfer();
			for (let i = 0; i < files; i++) data.items.add(new File([folder], folder + i));
			document.body.dispatchEvent(new DragEvent("drop", {dataTransfer: data, bubbles: true, cancelable: true}));
		}
		into.value = "public";
		true
	}`)
	want := tree{"photos/photos0": []byte("photos"), "photos/photos1": []byte("photos")}
	for i := range 30 {
		want[fmt.Sprint("notes/notes", i)] = []byte("notes")
	}
	console.WaitText("#added", "Added 3")
	expectTree(t, f.folder, want)
}

// The agent asks before it has read the file, while the browser is still sending.
func TestTheConsoleAsksAboutALargeChosenFileThatOnlyHomeKeeps(t *testing.T) {
	t.Parallel()
	chromium, f := browser.Start(t), newField(t)
	f.seed(tree{".fieldcast.toml": []byte(`keep = ["*.bin"]`), "survey.bin": []byte("kept"), "index.txt": []byte("index")})
	f.remove("survey.bin")
	console := chromium.Open(f.agent.Publish(f.folder).URL, "status of 409")
	console.WaitText("#state", "Online, up to date")
	chosen := t.TempDir()
	large := make([]byte, 30_000_000)
	writeTree(t, chosen, tree{"survey.bin": large})
	choose := chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{filepath.Join(chosen, "survey.bin")})

	browser.Eval[bool](console, "Boolean(window.confirm = () => false)")
	console.Do(choose)
	console.WaitText("#added", "survey.bin was left as it is")
	browser.Eval[bool](console, "Boolean(window.confirm = text => text.includes('only home has that file'))")
	console.Do(choose)
	console.WaitText("#added", "Added 1 file.")
	if !bytes.Equal(must(os.ReadFile(f.name("survey.bin"))), large) {
		t.Error("the file is not as it was chosen")
	}
}

func TestADropAsksBeforeItReplacesWhatOnlyHomeHas(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.seed(tree{".fieldcast.toml": []byte(`keep = ["logs/"]`), "logs/Ärger.csv": []byte("kept"), "logs/old/a.csv": []byte("kept"), "held.txt": []byte("held")})
	f.remove("logs", "held.txt")
	files := f.agent.Publish(f.folder).URL + "/api/files/"
	rig.Eventually(t, "the deletion is held", func() bool { return strings.Contains(f.agent.Run("status").OK(t), "1 deletion") })
	for _, path := range []string{"logs/Ärger.csv", "logs/A\u0308rger.csv", "LOGS/ärger.CSV", "held.txt"} {
		if r := exchange(http.MethodPut, files+path, "new"); r.Status != http.StatusConflict || !bytes.Contains(r.Body, []byte("Replace it?")) {
			t.Errorf("%s: %d %s", path, r.Status, r.Body)
		}
	}
	if r := exchange(http.MethodPut, files+"logs/old?replace", "new"); r.Status != http.StatusBadRequest {
		t.Errorf("a file in place of a folder that home keeps: %d %s", r.Status, r.Body)
	}
	exchange(http.MethodPut, files+"logs/ärger.csv?replace", "new")
	f.await(tree{"logs/Ärger.csv": []byte("new"), "held.txt": []byte("held")})
}

func TestADropFindsNamesInAnotherCaseOrUnicodeForm(t *testing.T) {
	t.Parallel()
	f := newField(t)
	const decomposed = "cafe\u0301/re\u0301sume\u0301.txt"
	f.write(tree{".fieldcast.toml": []byte(`ignore = ["*.raw"]`), decomposed: []byte("old"), "IMG.raw": []byte("old")})
	files := f.agent.Publish(f.folder).URL + "/api/files/"
	for _, path := range []string{"café/résumé.txt", "img.RAW"} {
		if r := exchange(http.MethodPut, files+path, "new"); r.Status != http.StatusConflict {
			t.Errorf("%s: %d %s", path, r.Status, r.Body)
		}
		exchange(http.MethodPut, files+path+"?replace", "new")
	}
	if names := f.namesInFolder(); !slices.Equal(names, []string{".fieldcast.toml", "IMG.raw", filepath.Dir(decomposed), decomposed}) {
		t.Errorf("the folder holds %+q", names)
	}
	f.await(tree{"café/résumé.txt": []byte("new")})
}

func TestNoUploadReplacesAnEarlierDevicesFileUnasked(t *testing.T) {
	t.Parallel()
	f := newField(t)
	inherited := tree{"photos/image.txt": []byte("from the first laptop")}
	f.seed(inherited)
	f.agent = rig.Join(t, f.home.Invite("camp"))
	f.folder = t.TempDir()
	publisher := f.agent.Publish(f.folder, "--lan", rig.FreeAddress(t))
	f.awaitStatus("the inherited file", func(s rig.Status) bool { return s.Inherited == 1 })

	if r := exchange(http.MethodPut, publisher.URL+"/api/files/photos/image.txt", "new"); r.Status != http.StatusConflict || !bytes.Contains(r.Body, []byte("earlier device")) {
		t.Errorf("a drop is answered with %d %s", r.Status, r.Body)
	}
	link := f.agent.Run("share", "photos", "--upload").OK(t)
	exchange(http.MethodPut, link+"image.txt", "new")
	if names := f.namesInFolder(); len(names) != 2 || names[1] == "photos/image.txt" {
		t.Errorf("the folder holds %q", names)
	}
}
