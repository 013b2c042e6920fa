package e2e

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// publishNearby returns the site's address on the local network, once home has the file named.
func (f *field) publishNearby(files tree, awaited string) string {
	f.t.Helper()
	f.write(files)
	address := rig.FreeAddress(f.t)
	f.agent.Publish(f.folder, "--lan", address)
	f.await(tree{awaited: files[awaited]})
	site := "http://" + address + "/camp/"
	rig.Eventually(f.t, "the folder has been scanned", func() bool { return freshnessOf(rig.Get(site+awaited)) == "current" })
	f.awaitPending(0)
	return site
}

func TestTheLocalNetworkGetsNoPosition(t *testing.T) {
	t.Parallel()
	f := newField(t)
	photo, video := fromAPhone("well"), uncleanableVideo()
	site := f.publishNearby(tree{"well.jpg": photo, "drive.ts": video, "note.txt": []byte("note")}, "note.txt")
	cleaned := expectCleaned(t, site+"well.jpg", photo)
	listing := parseListing(rig.Get(site + "?format=json"))
	if `"`+listing.entry("well.jpg").SHA256+`"` != etagOf(cleaned.Body) || `"`+listing.entry("note.txt").SHA256+`"` != etagOf([]byte("note")) || !listing.entry("drive.ts").Withheld {
		t.Errorf("the listing is %+v", listing)
	}
	for _, query := range []string{"", "?format=json"} {
		if r := rig.Get(site + query); namesDigest(r, photo) || namesDigest(r, video) {
			t.Errorf("the listing names the digest of an original:\n%s", r.Body)
		}
	}
	if r := rig.Get(site + "drive.ts"); r.Status != http.StatusForbidden {
		t.Errorf("a video that cannot be cleaned answers with %d", r.Status)
	}

	// A file that had no position gets one.
	f.write(tree{"note.txt": photo})
	if r := rig.Get(site + "note.txt"); bytes.Contains(r.Body, phoneLatitude) {
		t.Error("a file that has just changed is served with its position")
	}

	f.write(tree{".fieldcast.toml": []byte(`positions = "public"`)})
	rig.Eventually(t, "the original is served", func() bool {
		return bytes.Equal(rig.Get(site+"well.jpg", "If-None-Match", cleaned.Header.Get("ETag")).Body, photo)
	})
}

func TestTheLocalNetworkDoesNotGetAPrivateFileThatTakesAPublicName(t *testing.T) {
	t.Parallel()
	heading := []byte("name,village\n")
	secret := slices.Concat(heading, noisyText("names", 100_000))
	for name, replace := range map[string]func(*field){
		"moved":  func(f *field) { f.rename("notes/names.csv", "README.md") },
		"copied": func(f *field) { must(0, os.WriteFile(f.name("README.md"), secret, 0o644)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newField(t)
			site := f.publishNearby(tree{".fieldcast.toml": []byte("private = ['notes/']"), "notes/names.csv": secret, "README.md": heading}, "README.md")
			replace(f)
			for _, path := range []string{"", "README.md"} {
				if r := rig.Get(site + path); bytes.Contains(r.Body, secret[len(heading):][:6]) {
					t.Errorf("%q gives the private file away", path)
				}
			}
		})
	}
}

func TestALocalDownloadEndsIfItsFileIsOverwrittenButNotIfItGrowsOrIsReplaced(t *testing.T) {
	t.Parallel()
	f := newField(t)
	// It is larger than what the sockets hold.
	data := bytes.Repeat([]byte("a line of a log\n"), 2_000_000)
	site := f.publishNearby(tree{"a.log": data}, "a.log")
	download := func(meanwhile func()) ([]byte, error) {
		var response *http.Response
		rig.Eventually(t, "the file is served", func() bool {
			response = must(http.Get(site + "a.log"))
			if response.StatusCode != http.StatusOK {
				_ = response.Body.Close()
			}
			return response.StatusCode == http.StatusOK
		})
		defer response.Body.Close()
		meanwhile()
		return io.ReadAll(response.Body)
	}
	for name, change := range map[string]func(){
		"grows": func() {
			log := must(os.OpenFile(f.name("a.log"), os.O_APPEND|os.O_WRONLY, 0))
			defer log.Close()
			must(log.WriteString("one more\n"))
		},
		"is replaced": func() {
			f.write(tree{".next": slices.Concat(data, []byte("another\n"))})
			f.rename(".next", "a.log")
		},
	} {
		if got, err := download(change); err != nil || !bytes.HasPrefix(got, data) {
			t.Errorf("a file that %s: %d bytes, %v", name, len(got), err)
		}
	}
	got, err := download(func() {
		log := must(os.OpenFile(f.name("a.log"), os.O_WRONLY, 0))
		defer log.Close()
		must(log.Write(bytes.Repeat([]byte("X"), len(data)+100)))
	})
	if err == nil || bytes.Contains(got, []byte("X")) {
		t.Errorf("a file that is overwritten: %d bytes, %v; or some of them are new", len(got), err)
	}
}

func TestTheLocalNetworkGetsAChangeThatWaitsUnderEvery(t *testing.T) {
	t.Parallel()
	f := newField(t)
	site := f.publishNearby(tree{".fieldcast.toml": []byte("[every]\n'*.txt' = '1h'"), "sitrep.txt": []byte("morning")}, "sitrep.txt")
	f.write(tree{"sitrep.txt": []byte("noon")})
	rig.Eventually(t, "colleagues have the change", func() bool {
		r := rig.Get(site + "sitrep.txt")
		return string(r.Body) == "noon" && freshnessOf(r) == "current"
	})
}
