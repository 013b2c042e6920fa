package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

func TestRangesAndConditionalRequests(t *testing.T) {
	t.Parallel()
	agent, site := rawSite(t)
	// One file is served from memory, the other from two pieces on disk.
	for path, size := range map[string]int{"small.webm": 1000, "large.webm": 1_000_000} {
		data, half := noise(path, size), int64(size/2)
		v := agent.announce(path, data)
		agent.ask(rawStart(v), protocol.VerdictGo)
		agent.expectPost(http.StatusNoContent, v, rawPiece(v, data, 0, half), rawPiece(v, data, half, 2*half))
		agent.ask(rawEnd(v), protocol.VerdictHave)

		head := site.peek(path).Header
		etag := head.Get("ETag")
		if head.Get("Content-Length") != fmt.Sprint(size) || head.Get("Content-Type") != "video/webm" || head.Get("Cache-Status") == "" {
			t.Errorf("HEAD %s: %v", path, head)
		}
		expect := func(status int, body []byte, header ...string) http.Header {
			t.Helper()
			r := site.get(path, header...)
			if r.Status != status || body != nil && !bytes.Equal(r.Body, body) {
				t.Errorf("GET %s with %q: status %d and %d bytes, want %d and %d", path, header, r.Status, len(r.Body), status, len(body))
			}
			return r.Header
		}
		if got := expect(206, data[:2], "Range", "bytes=0-1").Get("Content-Range"); got != fmt.Sprint("bytes 0-1/", size) {
			t.Errorf("Content-Range is %q", got)
		}
		expect(206, data[half-10:half+10], "Range", fmt.Sprintf("bytes=%d-%d", half-10, half+9))
		expect(206, data[size-5:], "Range", "bytes=-5", "If-Range", etag)
		expect(416, nil, "Range", fmt.Sprintf("bytes=%d-", size))
		expect(304, nil, "If-None-Match", etag)
		expect(304, nil, "If-Modified-Since", head.Get("Last-Modified"))

		changed := noise("changed "+path, size)
		agent.publish(path, changed)
		expect(200, changed, "Range", "bytes=-5", "If-Range", etag)
		expect(200, changed, "If-None-Match", etag)
		expect(200, changed, "If-Modified-Since", head.Get("Last-Modified"))
	}
	rig.Eventually(t, "the small file comes from memory", func() bool {
		return strings.Contains(site.get("small.webm").Header.Get("Cache-Status"), "memory")
	})
}

func TestListingsAndIndexPages(t *testing.T) {
	t.Parallel()
	agent, site := rawSite(t)
	index := []byte("<h1>Maps</h1>")
	agent.publish("maps/index.html", index)
	agent.publish("notes/<img src=x>.txt", []byte("text"))
	site.expect(tree{"maps/": index, "maps": index})
	if root := string(site.get("").Body); !strings.Contains(root, "maps") || !strings.Contains(root, "notes") {
		t.Errorf("the root lists %s", root)
	}
	if notes := string(site.get("notes").Body); !strings.Contains(notes, "&lt;img src=x&gt;.txt") || strings.Contains(notes, "<img src=x") {
		t.Errorf("notes lists %s", notes)
	}
	site.expectStatus(http.StatusNotFound, "map", "maps/none", "none/", "maps/index.html/")
	if r := rig.Get(site.home.URL + "/nobody/"); r.Status != http.StatusNotFound {
		t.Errorf("a site that does not exist: %d", r.Status)
	}
}

func TestFreshnessSaysWhatHomeKnows(t *testing.T) {
	t.Parallel()
	agent, site := rawSite(t)
	expect := func(path, want string) {
		t.Helper()
		if got := freshnessOf(site.get(path)); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	agent.publish("steady.txt", []byte("steady"))
	agent.publish("moving.txt", []byte("one"))
	expect("moving.txt", "current")
	agent.announce("moving.txt", []byte("two"))
	expect("moving.txt", "stale")
	expect("steady.txt", "current")

	agent.conn.Close(nil)
	site.awaitFreshness("steady.txt", "unconfirmed")
	expect("moving.txt", "stale")
	agent.connect()
	expect("steady.txt", "unconfirmed") // The agent has yet to say that it has told all.
	agent.send(&protocol.Announce{})
	site.awaitFreshness("steady.txt", "current")
}

func TestTypesAreTheSameOnEveryHost(t *testing.T) {
	t.Parallel()
	agent, site := rawSite(t)
	for path, want := range map[string]string{
		"a.js": "text/javascript", "a.mjs": "text/javascript", "a.wasm": "application/wasm", "a.WEBM": "video/webm",
		"a.m3u8": "application/vnd.apple.mpegurl", "a.geojson": "application/geo+json", "markup": "text/plain; charset=utf-8",
	} {
		agent.publish(path, []byte("<html><script>"+path))
		if h := site.get(path).Header; h.Get("Content-Type") != want || h.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s: %v, want %s", path, h, want)
		}
	}
}

func TestTextIsServedCompressed(t *testing.T) {
	t.Parallel()
	f := newField(t)
	line := []byte("station north, 12 m/s\n")
	// From memory, from disk, and compressed for each reader.
	files := tree{"small.csv": bytes.Repeat(line, 100), "medium.csv": bytes.Repeat(line, 50_000), "large.csv": bytes.Repeat(line, 400_000)}
	f.write(tree{"film.mp4": bytes.Repeat(line, 100), "noise.txt": noise("noise", 5000)})
	f.seed(files)
	for path, data := range files {
		r := f.get(path, "Accept-Encoding", "br, gzip")
		tag := r.Header.Get("ETag")
		if r.Header.Get("Content-Encoding") != "gzip" || len(r.Body) > len(data)/5 || tag == etagOf(data) ||
			!bytes.Equal(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(r.Body))))), data) {
			t.Errorf("%s: %d bytes, %v", path, len(r.Body), r.Header)
		}
		for _, c := range []struct {
			status int
			body   []byte
			header []string
		}{
			{304, nil, []string{"Accept-Encoding", "gzip", "If-None-Match", tag}},
			{200, data, []string{"Accept-Encoding", "gzip;q=0", "If-None-Match", tag}},
			{206, data[5:10], []string{"Accept-Encoding", "gzip", "Range", "bytes=5-9"}},
			{200, data, []string{"Accept-Encoding", "gzip", "Range", "bytes=5-9", "If-Range", tag}},
		} {
			if r := f.get(path, c.header...); r.Status != c.status || !bytes.Equal(r.Body, c.body) || r.Header.Get("Vary") != "Accept-Encoding" {
				t.Errorf("%s with %q: %d, %d bytes, %v", path, c.header, r.Status, len(r.Body), r.Header)
			}
		}
	}
	for _, path := range []string{"film.mp4", "noise.txt"} {
		if h := f.get(path, "Accept-Encoding", "gzip").Header; h.Get("Content-Encoding") != "" {
			t.Errorf("%s: %v", path, h)
		}
	}
}
