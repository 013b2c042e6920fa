package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"image/jpeg"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

// phoneLatitude is the value in a picture fromAPhone, and sidecarLatitude that in phoneSidecar.
var phoneLatitude, sidecarLatitude = bytes.Repeat([]byte{0, 0, 0, 0x23, 0, 0, 0, 1}, 3), []byte("12,20.4N")

var phoneSidecar = []byte(`<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:GPSLatitude="12,20.4N" exif:GPSLongitude="45,40.2E"/>
</rdf:RDF></x:xmpmeta>` + strings.Repeat(" ", 500))

// droneSubtitles count as a position under a name that ends in .srt, and as a published track otherwise.
var droneSubtitles = []byte("1\n00:00:00,000 --> 00:00:01,000\n[latitude: 12.345678] [longitude: 45.678901]\n")

// uncleanableVideo is a transport stream with positions among its frames.
func uncleanableVideo() []byte {
	packet := fmt.Sprintf("%-188s", "G\x01\x00\x10$GPRMC,123519,A,4807.038,N,01131.000,E,022.4,084.4,230394,003.1,W*6A")
	return []byte(strings.Repeat(packet, 10))
}

// paddedPhoto is too large for the hot cache.
func paddedPhoto(seed string) []byte { return slices.Concat(fromAPhone(seed), make([]byte, 400_000)) }

// namesDigest reports whether a response gives away even the beginning of the digest of data.
func namesDigest(r rig.Response, data []byte) bool {
	return strings.Contains(fmt.Sprint(r.Header, string(r.Body)), fmt.Sprintf("%.4x", sha256.Sum256(data)))
}

// expectCleaned returns the photo that a reader gets.
func expectCleaned(t *testing.T, url string, original []byte) rig.Response {
	t.Helper()
	r := rig.Get(url)
	if _, err := jpeg.Decode(bytes.NewReader(r.Body)); err != nil || len(r.Body) != len(original) || bytes.Contains(r.Body, phoneLatitude) {
		t.Fatalf("%s: %d, %d bytes of %d, %v; or it has its position", url, r.Status, len(r.Body), len(original), err)
	}
	from := bytes.Index(original, phoneLatitude) + 3
	if part := rig.Get(url, "Range", fmt.Sprintf("bytes=%d-%d", from, from+9)); part.Status != http.StatusPartialContent || !bytes.Equal(part.Body, r.Body[from:from+10]) {
		t.Errorf("a range of %s: %d, %x", url, part.Status, part.Body)
	}
	if again := rig.Get(url, "If-None-Match", r.Header.Get("ETag")); again.Status != http.StatusNotModified {
		t.Errorf("%s does not validate: %d", url, again.Status)
	}
	return r
}

func TestReadersGetAFileWithoutItsPositionOrItsDigest(t *testing.T) {
	t.Parallel()
	site := audience{t, startHome(t)}
	agent := rawJoin(t, site.home, "camp")
	photos := tree{"small.jpg": fromAPhone("small"), "large.jpg": paddedPhoto("large")}
	for name, photo := range photos {
		agent.publish(name, photo)
	}
	// What home has found must hold after a restart too.
	for range 2 {
		for name, photo := range photos {
			r := expectCleaned(t, site.url(name), photo)
			if listed := site.listing("").entry(name).SHA256; r.Header.Get("ETag") != etagOf(r.Body) || `"`+listed+`"` != etagOf(r.Body) {
				t.Errorf("%s has the ETag %s, and is listed as %s", name, r.Header.Get("ETag"), listed)
			}
			for _, url := range []string{site.url(""), site.url("") + "?format=json", site.url(name) + "?thumbnail=1", site.home.URL + "/_/atom/camp"} {
				if r := rig.Get(url); r.Status != http.StatusOK || namesDigest(r, photo) {
					t.Errorf("%s answers with %d, or names the digest of the original of %s", url, r.Status, name)
				}
			}
		}
		site.home.Restart()
	}
}

func TestSidecarsAreCleanedByNameAndAlsoWhenCompressed(t *testing.T) {
	t.Parallel()
	site := audience{t, startHome(t)}
	agent := rawJoin(t, site.home, "camp")
	agent.publish("a.xmp", phoneSidecar)
	agent.publish("track.txt", droneSubtitles)
	agent.announce("clip.srt", droneSubtitles)
	zipped := site.get("a.xmp", "Accept-Encoding", "gzip")
	if text := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(zipped.Body))))); len(text) != len(phoneSidecar) || bytes.Contains(text, sidecarLatitude) || namesDigest(zipped, phoneSidecar) {
		t.Errorf("the sidecar is %v %s", zipped.Header, text)
	}
	for range 2 {
		site.expect(tree{"track.txt": droneSubtitles})
		if r := site.get("clip.srt"); r.Status != http.StatusOK || bytes.Contains(r.Body, []byte("12.345678")) {
			t.Errorf("the subtitles are %d %s", r.Status, r.Body)
		}
	}
}

func TestNoValidatorOutlastsAChangeOfThePositionsSetting(t *testing.T) {
	t.Parallel()
	site := audience{t, startHome(t)}
	agent := rawJoin(t, site.home, "camp")
	photo := fromAPhone("well")
	agent.publish("well.jpg", photo)
	before := expectCleaned(t, site.url("well.jpg"), photo)
	for _, public := range []bool{true, false} {
		agent.declareTerms(protocol.Announce{Positions: public})
		after := site.get("well.jpg", "If-None-Match", before.Header.Get("ETag"))
		dated := site.get("well.jpg", "If-Modified-Since", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		if after.Status != http.StatusOK || dated.Status != http.StatusOK || bytes.Equal(after.Body, photo) != public || after.Header.Get("ETag") != etagOf(after.Body) {
			t.Errorf("with public positions %v: %d by ETag, %d by date, %v", public, after.Status, dated.Status, after.Header)
		}
		before = after
	}
}

func TestWhatCannotBeCleanedIsWithheldAndReportedOnce(t *testing.T) {
	t.Parallel()
	site := audience{t, startHome(t)}
	agent := rawJoin(t, site.home, "camp")
	video := uncleanableVideo()
	agent.publish("drive.ts", video)
	for _, header := range [][]string{nil, {"Range", "bytes=0-99"}} {
		if r := site.get("drive.ts", header...); r.Status != http.StatusForbidden || !bytes.Contains(r.Body, []byte("Withheld")) || namesDigest(r, video) {
			t.Errorf("got %d %s", r.Status, r.Body)
		}
	}
	if entry := site.listing("").entry("drive.ts"); !entry.Withheld || entry.SHA256 != "" || !bytes.Contains(site.get("").Body, []byte("withheld")) {
		t.Errorf("it is listed as %+v", entry)
	}
	agent.declareTerms(protocol.Announce{Positions: true})
	site.expect(tree{"drive.ts": video})
	site.home.Stop()
	if reports := strings.Count(site.home.Stderr(), "is withheld"); reports != 1 {
		t.Errorf("the log tells of it %d times", reports)
	}
}

func TestAnArrivingFileIsPassedOnOnlyIfItCannotGiveAPositionAway(t *testing.T) {
	t.Parallel()
	home := startHome(t)
	photo := paddedPhoto("well")
	for name, c := range map[string]struct {
		data                        []byte
		public, unlocated, streamed bool
	}{
		"unknown":   {data: photo},
		"public":    {data: photo, public: true, streamed: true},
		"unlocated": {data: photo, unlocated: true, streamed: true},
		"text":      {data: noisyText("a", 100_000), streamed: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agent := rawJoin(t, home, name)
			entry := agent.entry("file", c.data)
			entry.Unlocated = c.unlocated
			agent.declare(entry, protocol.Announce{Positions: c.public})
			agent.ask(rawStart(entry.Version), protocol.VerdictGo)
			agent.expectPost(http.StatusNoContent, entry.Version, rawPiece(entry.Version, c.data, 0, 50_000))
			response := must(http.Get(home.URL + "/" + name + "/file"))
			defer response.Body.Close()
			if streamed := response.StatusCode == http.StatusOK; streamed != c.streamed {
				t.Errorf("it answers with %d", response.StatusCode)
			}
		})
	}
}

func TestALinkAndAMirrorGiveNoPositionAndFetchGivesTheOriginal(t *testing.T) {
	t.Parallel()
	f := newField(t)
	public, private := paddedPhoto("public"), fromAPhone("private")
	f.write(tree{".fieldcast.toml": []byte("private = ['notes/']"), "well.jpg": public, "notes/camp.jpg": private})
	f.agent.Publish(f.folder)
	link := f.agent.Run("share", "notes/camp.jpg").OK(t)
	mirror := audience{t, f.home.StartMirror("shelter", false)}
	for url, photo := range map[string][]byte{link: private, mirror.url("well.jpg"): public} {
		rig.Eventually(t, "the photo has arrived", func() bool { return rig.Request(http.MethodHead, url).Status == http.StatusOK })
		expectCleaned(t, url, photo)
	}
	fetched := t.TempDir()
	f.agent.Run("fetch", fetched).OK(t)
	if !bytes.Equal(must(os.ReadFile(filepath.Join(fetched, "well.jpg"))), public) {
		t.Error("fetch has not brought the original")
	}
}
