package pages_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/fieldcast/fieldcast/internal/browser"
	"github.com/fieldcast/fieldcast/internal/pages"
)

// These tests put the pages before a scripted server, for answers that the real
// programs seldom give. internal/e2e has them with the real programs.

func servePages(t *testing.T) (*http.ServeMux, *httptest.Server) {
	mux := http.NewServeMux()
	mux.Handle("/_/assets/", pages.Assets())
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { pages.Console(w) })
	mux.HandleFunc("/api/links", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "[]") })
	mux.HandleFunc("/_/watch/camp/gate", func(w http.ResponseWriter, _ *http.Request) { pages.Player(w, pages.PublicWatch("camp", "gate")) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return mux, server
}

const busyStatus = `{"site":"camp","url":"http://127.0.0.1:8080/camp/","home_url":"http://127.0.0.1:8080","folder":"/srv/camp",
	"running":true,"online":true,"governor":"uploads are paced","pending":{"files":1200,"bytes":2500000},"held_deletions":1,
	"up_to_date":false,"summary":"Needs attention: 1 deletion is held","concerns":["1 deletion is held"],"private_names":[],
	"held":{"files":0,"examples":[],"rules_lost":"","fingerprint":"0"},"changing":{"files":1,"examples":["cases.db"]},
	"only_here":{"files":2,"bytes":3000},"pictures":{"located":["well.jpg"],"withheld":["roof.cr3"]},
	"budget":{"used":0,"notices":[]},"uplink":{"live_bytes":0,"upload_bytes":0,"queue_delay_ms":0},"queue":[],
	"connections":{"limit":3,"active":2,"ceiling":8,"reason":"live has room"},
	"live":[{"name":"gate","kind":"stream","viewers":12,"neighbor":"north"}],
	"skipped":[{"path":"<img src=x onerror=alert(1)>","cause":"unreadable"}]}`

func TestPlayerRetriesUntilARefusalIsFinal(t *testing.T) {
	mux, server := servePages(t)
	var status atomic.Int64
	status.Store(http.StatusConflict)
	mux.HandleFunc("POST /_/whep/camp/gate", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no <b>common</b> codec", int(status.Load()))
	})
	tab := browser.Start(t).Open(server.URL+"/_/watch/camp/gate", "/_/whep/camp/gate")
	tab.WaitText("#state", "Waiting")
	status.Store(http.StatusServiceUnavailable)
	tab.WaitText("#state", "Reconnecting")
	status.Store(http.StatusNotAcceptable)
	tab.WaitText("#detail", "no <b>common</b> codec")
}

func TestEmbeddedPlayerKeepsTheEndOfALongFeed(t *testing.T) {
	mux, server := servePages(t)
	mux.HandleFunc("/article", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><link rel="icon" href="data:,"><iframe src="/_/watch/camp/gate#feed"></iframe>`)
	})
	mux.HandleFunc("/_/feed/camp/gate", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for range 3000 {
			_, _ = io.WriteString(w, "data: calm\n\n")
		}
		_, _ = io.WriteString(w, "data: gale\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	tab := browser.Start(t).Open(server.URL + "/article")
	const feed = `frames[0].document.getElementById("feed")`
	tab.Wait(feed + `.lastChild.textContent === "gale"`)
	if lines := browser.Eval[int](tab, feed+".childElementCount"); lines != 1000 {
		t.Errorf("%d lines are kept", lines)
	}
	if below := browser.Eval[float64](tab, `(f => f.scrollHeight - f.scrollTop - f.clientHeight)(`+feed+`)`); below > 1 {
		t.Errorf("the last line is %g pixels out of view", below)
	}
}

func TestConsoleShowsStatusGivenTheToken(t *testing.T) {
	mux, server := servePages(t)
	guarded := func(handler http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer s3cret" {
				http.Error(w, "no token", http.StatusUnauthorized)
				return
			}
			handler(w, r)
		}
	}
	mux.Handle("/api/status", guarded(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, busyStatus) }))
	mux.Handle("POST /whip/camera", guarded(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "camera is live already", http.StatusConflict)
	}))
	chromium := browser.Start(t)
	chromium.Open(server.URL, "status of 401", "net::ERR_").WaitText("#problem", "token")

	tab := chromium.Open(server.URL+"/#token=s3cret", "status of 409", "net::ERR_")
	tab.Wait(`location.hash === ""`)
	tab.Do(chromedp.Reload())
	for selector, text := range map[string]string{
		"#site": "camp", "#state": "Online", "#pending": "1,200 files", "#pending-bytes": "2.5 MB", "#held": "1 deletion held",
		"#connections": "2 of 3", "#reason": "uploads are paced; live has room", "#live": "north", "#skipped": "<img src=x onerror=alert(1)>",
		"#warnings": "1 deletion is held", "#only-here": "2 files, 3 kB", "#summary": "well.jpg hold a GPS position, which readers do not get",
		"#skipped-rows tr:nth-child(1)": "cases.db", "#skipped-rows tr:nth-child(2)": "roof.cr3",
	} {
		tab.WaitText(selector, text)
	}

	tab.Click("#start")
	tab.WaitText("#camera-state", "camera is live already")
	tab.WaitText("#start", "Go live")

	server.Close()
	tab.WaitText("#state", "Not running")
}

func TestConsoleSaysThatTheCameraWasRefused(t *testing.T) {
	mux, server := servePages(t)
	mux.HandleFunc("/api/status", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, busyStatus) })
	tab := browser.Start(t, browser.RefuseCamera).Open(server.URL)
	tab.WaitText("#site", "camp")
	tab.Click("#start")
	tab.WaitText("#camera-state", "The camera was refused")
}
