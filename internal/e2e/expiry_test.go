package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/fieldcast/fieldcast/internal/browser"
	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/internal/rtcpeer"
)

// linkLifetime leaves a busy machine the time to begin what is then to end.
const linkLifetime = "12s"

// bearerTransport sends a token with every request.
type bearerTransport string

func (token bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestANeighborEndsACameraWhoseLinkEnds(t *testing.T) {
	t.Parallel()
	f := &liveField{field: &field{audience: audience{t, startHome(t)}}}
	f.home.StartNeighbor("north")
	// This encoder takes no notice of its link's end.
	goLive := func(flags ...string) (*rtcpeer.Publisher, *rtcpeer.Viewer) {
		_, token, _ := strings.Cut(f.home.Invite("anna", append(flags, "--role", "camera")...), "#")
		config := plainVideo
		config.Client = &http.Client{Transport: bearerTransport(token)}
		encoder := must(rtcpeer.Publish(f.patience(), f.home.URL+"/_/whip/anna", config))
		t.Cleanup(encoder.Close)
		viewer := must(rtcpeer.Watch(f.patience(), f.home.URL+"/_/whep/anna/camera", rtcpeer.ViewerConfig{}))
		t.Cleanup(viewer.Close)
		spectator{Viewer: viewer, t: t}.awaitFrames(1)
		return encoder, viewer
	}
	encoder, viewer := goLive()
	f.home.Invite("anna", "--role", "camera")
	rig.Eventually(t, "a replaced link's stream ends", func() bool { return encoder.Ended() && viewer.Ended() })

	encoder, viewer = goLive("--expires", linkLifetime)
	f.home.Kill()
	rig.Eventually(t, "an expired link's stream ends while home is down", func() bool { return encoder.Ended() && viewer.Ended() })
}

func TestAPhoneIsToldWhyItsLinkHasEnded(t *testing.T) {
	chromium, home := browser.Start(t, chromedp.IgnoreCertErrors), startHome(t)
	home.StartNeighbor("north")
	goLive := func(flags ...string) *browser.Tab {
		phone := chromium.Open(home.Invite("anna", append(flags, "--role", "camera")...), "/_/whip/anna")
		phone.Click("#start")
		phone.WaitText("#state", "Live")
		return phone
	}
	phone := goLive()
	home.Invite("anna", "--role", "camera")
	phone.WaitText("#problem", "replaced")

	phone = goLive("--expires", linkLifetime)
	home.Kill()
	phone.WaitText("#problem", "expired")
	phone.Wait(`document.querySelector("video").srcObject.getTracks().every((track) => track.readyState === "ended")`)
}

func TestAnExpiredLinkEndsItsStreamAndItsFeed(t *testing.T) {
	t.Parallel()
	f := &liveField{field: newField(t)}
	f.home.StartNeighbor("north")
	encoder := must(rtcpeer.Publish(f.patience(), f.agent.Publish(f.folder).URL+"/whip/gate?private", plainVideo))
	defer encoder.Close()
	feed := f.agent.Start("feed", "gps", "--private")
	writeLines(feed, "first")
	f.awaitLive("north", 0, 0)

	reader := open(t, f.agent.Run("share", "--live", "gps", "--expires", linkLifetime).OK(t)+"_/feed")
	stream := f.agent.Run("share", "--live", "gate", "--expires", linkLifetime).OK(t)
	viewer := must(rtcpeer.Watch(f.patience(), stream+"_/whep", rtcpeer.ViewerConfig{}))
	defer viewer.Close()
	spectator{Viewer: viewer, t: t}.awaitFrames(1)
	_ = reader.awaitEnd()
	f.home.Kill()
	rig.Eventually(t, "the viewer is cut off", viewer.Ended)
}

// askForLink asks the agent for a link, or for its end, and returns the link's address.
func (f *virtualField) askForLink(share map[string]any) string {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return f.uplink.Dial(ctx, address) }}}
	request := must(http.NewRequest(http.MethodPost, "http://127.0.0.1:7070/api/share", bytes.NewReader(must(json.Marshal(share)))))
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(must(os.ReadFile(filepath.Join(f.config.State, "token"))))))
	response := must(client.Do(request))
	defer response.Body.Close()
	var shared struct{ URL string }
	if err := json.NewDecoder(response.Body).Decode(&shared); err != nil {
		f.t.Fatalf("sharing: %s, %v", response.Status, err)
	}
	return shared.URL
}

func TestADownloadEndsWithItsLink(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		report := noise("report", 3_000_000) // It fits one piece.
		f.write("report", report)
		f.await(10*time.Second, "report", report)
		link := func(lifetime time.Duration) string {
			return f.askForLink(map[string]any{"Path": "report", "Lifetime": lifetime})
		}
		download := func(url string) io.Reader {
			response := must(f.reader.Get(url))
			f.t.Cleanup(func() { _ = response.Body.Close() })
			return response.Body
		}
		withdrawn := link(time.Hour)
		revoked, expired, kept := download(withdrawn), download(link(5*time.Second)), download(link(time.Hour))
		f.askForLink(map[string]any{"Revoke": withdrawn})
		time.Sleep(10 * time.Second)
		for name, body := range map[string]io.Reader{"revoked": revoked, "expired": expired} {
			if got, err := io.ReadAll(body); err == nil {
				f.t.Errorf("the %s link's download got all %d bytes", name, len(got))
			}
		}
		if got, err := io.ReadAll(kept); err != nil || !bytes.Equal(got, report) {
			f.t.Errorf("a link that holds got %d bytes, %v", len(got), err)
		}
	})
}
