package e2e

import (
	"bytes"
	"encoding/hex"
	"image"
	"image/jpeg"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/fieldcast/fieldcast/internal/browser"
	"github.com/fieldcast/fieldcast/internal/position"
	"github.com/fieldcast/fieldcast/internal/rig"
)

// fromAPhone returns a photo that lies on its side, and holds a latitude.
func fromAPhone(seed string) []byte {
	var out bytes.Buffer
	picture := &image.Gray{Pix: bytes.Repeat(noise(seed, 1800), 300), Stride: 1800, Rect: image.Rect(0, 0, 1800, 300)}
	if err := jpeg.Encode(&out, picture, nil); err != nil {
		panic(err)
	}
	exif := must(hex.DecodeString("4578696600004d4d002a00000008" + "0002" + "011200030000000100060000" + "882500040000000100000026" + "00000000" +
		"0001" + "000200050000000300000038" + "00000000" + strings.Repeat("0000002300000001", 3)))
	return slices.Concat(out.Bytes()[:2], []byte{0xff, 0xe1, 0, byte(len(exif) + 2)}, exif, out.Bytes()[2:])
}

func TestAReliefTeamsDay(t *testing.T) {
	t.Parallel()
	chromium, f := browser.Start(t), newField(t)
	report, well := []byte("# Water is low"), fromAPhone("well")
	f.write(tree{"README.md": report, "photos/well.jpg": well, "photos/roof.heic": []byte("no decoder reads this")})
	expectOutput(t, f.agent.Run("publish", f.folder, "--dry-run"), 0, "photos/well.jpg holds a GPS position; readers get it without that", "photos/roof.heic cannot be converted")

	f.write(tree{".fieldcast.toml": []byte("pictures = 'private'\nprivate = ['notes/']\nkeep = ['photos/']"), "notes/witnesses.txt": secretText})
	lan := rig.FreeAddress(t)
	publisher := f.agent.Publish(f.folder, "--lan", lan)
	f.await(tree{"README.md": report})
	awaitCopy := func(path string) {
		t.Helper()
		rig.Eventually(t, path+" has a copy", func() bool { return f.peek(path+".1600.jpg").Status == http.StatusOK })
		copied := f.get(path + ".1600.jpg").Body
		if size := must(jpeg.DecodeConfig(bytes.NewReader(copied))); size.Height != 1600 || size.Width != 266 || bytes.Contains(copied, []byte("Exif")) {
			t.Errorf("the copy of %s is %+v, or has metadata", path, size)
		}
		f.expectStatus(http.StatusNotFound, path)
	}
	awaitCopy("photos/well.jpg")
	if p := f.agent.Status().Pictures; len(p.Located) != 0 || !slices.Equal(p.Unconvertible, []string{"photos/roof.heic"}) {
		t.Errorf("status says %+v", p)
	}

	// The terminal goes down. Colleagues read on, and a phone adds a photo under a name that is taken.
	f.uplink.Silence()
	inbox := f.agent.Run("share", "photos", "--upload", "--limit", "1MB").OK(t)
	phone, gallery := chromium.Open(inbox), chromium.Open("http://"+lan+"/camp/photos/")
	camera := t.TempDir()
	writeTree(t, camera, tree{"well.jpg": fromAPhone("another")})
	phone.Do(chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{filepath.Join(camera, "well.jpg")}))
	phone.WaitText("#sent", "Added")
	gallery.Wait(`[...document.images].filter(i => i.naturalHeight === 640).length === 2`)
	if !bytes.Equal(must(os.ReadFile(f.name("photos/well.jpg"))), well) {
		t.Error("the phone has replaced a file")
	}
	for _, tab := range []*browser.Tab{phone, gallery} {
		tab.Do(chromedp.Navigate("about:blank"))
	}
	for path, want := range map[string]int{"/": 200, "/camp/README.md": 200, "/camp/notes/": 404, "/camp/notes/witnesses.txt": 404, "/camp/photos/well.jpg": 404,
		"/camp/photos/well.jpg?thumbnail=": 404, "/camp/.fieldcast.toml": 404, "/api/status": 404} {
		if r := rig.Get("http://" + lan + path); r.Status != want || bytes.Contains(r.Body, []byte("notes")) {
			t.Errorf("%s on the local network: %d %s", path, r.Status, r.Body)
		}
	}
	for name, want := range map[string]int{"large.bin": 413, "index.html": 415, "%2e%2e%2fout.txt": 400, ".fieldcast.toml": 400} {
		if r := exchange(http.MethodPut, inbox+name, strings.Repeat("x", map[bool]int{true: 999_999}[want == 413])); r.Status != want {
			t.Errorf("adding %s: %d %s %v", name, r.Status, r.Body, r.Err)
		}
	}
	if safe := f.agent.Run("status", "--safe-to-delete").OK(t); strings.Contains(safe, "(2)") {
		t.Errorf("home has yet to get this: %s", safe)
	}

	publisher.Restart()
	f.uplink.Cut()
	f.uplink.Restore()
	awaitCopy("photos/well (2).jpg")
	if f.agent.Run("share", "--revoke", inbox).OK(t); exchange(http.MethodPut, inbox+"late.txt", "late").Status != http.StatusNotFound {
		t.Error("a revoked link takes files")
	}

	// In the evening they free the disk, and take one photo back.
	f.awaitPending(0)
	safe := strings.Split(f.agent.Run("status", "--safe-to-delete").OK(t), "\n")
	if want := []string{f.name("photos/roof.heic"), f.name("photos/well (2).jpg"), f.name("photos/well.jpg")}; !slices.Equal(safe, want) {
		t.Fatalf("safe to delete: %q", safe)
	}
	expectOutput(t, f.agent.Run("remove", "photos/well.jpg"), 1, "still in the folder")
	f.remove("photos", "README.md")
	f.awaitGone("README.md")
	awaitCopy("photos/well.jpg")
	expectOutput(t, f.agent.Run("remove", "photos/well.jpg"), 0, "2 files go")
	f.awaitGone("photos/well.jpg.1600.jpg")
	awaitCopy("photos/well (2).jpg")
}

func TestAnOriginalWaitsForAReaderAndItsCopyFollowsIt(t *testing.T) {
	t.Parallel()
	f, well := newField(t), fromAPhone("well")
	f.seed(tree{".fieldcast.toml": []byte("pictures = 'on_demand'\nkeep = ['*.jpg', '!gone*']"), "well.jpg": well, "gone.jpg": fromAPhone("gone"), "torn.jpg": well[:2000]})
	f.expectStatus(http.StatusOK, "well.jpg.1600.jpg", "gone.jpg.1600.jpg")
	f.expectStatus(http.StatusServiceUnavailable, "well.jpg")
	expectOutput(t, f.agent.Run("status"), 0, "well.jpg holds a GPS position; readers get it without that")
	if safe := f.agent.Run("status", "--safe-to-delete").OK(t); safe != "" {
		t.Errorf("home has no original, yet this is safe to delete: %s", safe)
	}
	f.agent.Publish(f.folder)
	report, err := position.Find("well.jpg", bytes.NewReader(well), int64(len(well)))
	if err != nil || len(report.Patches) == 0 {
		t.Fatalf("the photo is not cleaned: %+v, %v", report, err)
	}
	cleaned := bytes.Clone(well)
	report.Apply(cleaned, 0)
	rig.Eventually(t, "a reader gets the original without its position", func() bool { return bytes.Equal(f.get("well.jpg").Body, cleaned) })
	expectOutput(t, f.agent.Run("status"), 0, "torn.jpg.1600.jpg: its photo cannot be converted")
	f.remove("gone.jpg")
	f.awaitGone("gone.jpg", "gone.jpg.1600.jpg")
}
