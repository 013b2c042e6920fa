package e2e

import (
	"bufio"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// feedReader follows a feed, as plain lines or as server-sent events.
type feedReader struct {
	t      *testing.T
	body   *bufio.Reader
	events bool
	// host is where it ended up after redirects.
	host string
}

// follow reads the feed "wind" at home or at a neighbor, once it is live there.
func (f *liveField) follow(at *rig.Server, events bool) feedReader {
	f.t.Helper()
	request := must(http.NewRequestWithContext(f.patience(), http.MethodGet, at.URL+"/_/feed/camp/wind", nil))
	if events {
		request.Header.Set("Accept", "text/event-stream")
	}
	reader := feedReader{t: f.t, events: events}
	rig.Eventually(f.t, "the feed is live", func() bool {
		response := must(http.DefaultClient.Do(request))
		f.t.Cleanup(func() { _ = response.Body.Close() })
		reader.body, reader.host = bufio.NewReader(response.Body), response.Request.URL.Host
		return response.StatusCode == http.StatusOK
	})
	return reader
}

func (r feedReader) expect(lines ...string) {
	r.t.Helper()
	for _, want := range lines {
		got, err := r.body.ReadString('\n')
		if r.events {
			want = "data: " + want
			for got == "\n" || got == ":\n" {
				got, err = r.body.ReadString('\n')
			}
		}
		if got != want+"\n" {
			r.t.Fatalf("read %.40q, %v; want %.40q", got, err, want)
		}
	}
}

func (r feedReader) expectEnd() {
	r.t.Helper()
	if rest, err := io.ReadAll(r.body); err != nil || strings.Trim(string(rest), ":\n") != "" {
		r.t.Errorf("the feed ended with %.40q, %v", rest, err)
	}
}

func writeLines(feed *rig.Process, lines ...string) int64 {
	return int64(must(io.WriteString(feed.Stdin, strings.Join(lines, "\n")+"\n")))
}

func TestTenReadersOfAFeedCostTheUplinkOneCopy(t *testing.T) {
	t.Parallel()
	f := newLiveField(t)
	feed := f.agent.Start("feed", "wind")
	var readers []feedReader
	for i := range 5 {
		readers = append(readers, f.follow(f.home.Server, i%2 == 0), f.follow(f.neighbor, i%2 == 1))
	}
	f.awaitViewers(10)

	var lines []string
	for i := range 200 {
		lines = append(lines, base64.StdEncoding.EncodeToString(noise(string(rune(i)), 750)))
	}
	before := f.sent()
	size := writeLines(feed, lines...)
	for _, r := range readers {
		r.expect(lines...)
	}
	// Compression can take base64 down to three quarters, so two copies are at least 1.5.
	if up := f.sent() - before; up < size*3/4 || up > size*5/4 {
		t.Errorf("the uplink carried %d bytes of a feed of %d", up, size)
	}

	writeLines(feed, "last")
	feed.Result().OK(t)
	for _, r := range readers {
		r.expect("last")
		r.expectEnd()
	}
}

func TestFeedLinesArriveOneByOneAndOutlastACut(t *testing.T) {
	t.Parallel()
	f := newLiveField(t)
	feed := f.agent.Start("feed", "wind")
	early := f.follow(f.home.Server, true)
	lines := []string{"north 12 m/s", "event: close", "北の風"}
	for _, line := range lines {
		writeLines(feed, line)
		early.expect(line)
	}
	must(io.WriteString(feed.Stdin, "half a "))
	late := f.follow(f.neighbor, false)
	writeLines(feed, "line")
	early.expect("half a line")
	late.expect(append(lines, "half a line")...)

	f.uplink.Cut()
	early.expectEnd()
	writeLines(feed, "while cut")
	f.uplink.Restore()
	f.follow(f.home.Server, false).expect(append(lines, "half a line", "while cut")...)
}

func TestHomeSendsReadersToANeighborWithAPublicURL(t *testing.T) {
	t.Parallel()
	f := &liveField{field: newField(t)}
	front := rig.OpenPort(t, f.uplink)
	front.Forward(f.home.StartNeighbor("north", "--public-url", "http://"+front.Addr()).HTTP)
	writeLines(f.agent.Start("feed", "wind"), "calm")
	reader := f.follow(f.home.Server, true)
	reader.expect("calm")
	if reader.host != front.Addr() {
		t.Errorf("the feed came from %s, want the neighbor's %s", reader.host, front.Addr())
	}
}
