// Package camera lets a phone go live with a link and no app. Home checks the link and passes
// WHIP on to a neighbor, as it does WHEP.
package camera

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/directory"
	"github.com/fieldcast/fieldcast/home-server/internal/origin"
	"github.com/fieldcast/fieldcast/internal/clients"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/internal/rtc/signaling"
	"github.com/fieldcast/fieldcast/protocol"
)

// Route is followed by a site's name, and in a link by "#" and the token, which so stays out of any log.
const Route = "/_/camera/"

// Stream is the name of a phone's stream within its site.
const Stream = "camera"

// Door needs all its fields.
type Door struct {
	Catalog   *catalog.Catalog
	Directory *directory.Directory
	Origins   *origin.Policy
	Limits    *clients.Limits
	// Public is home's URL for readers.
	Public string
}

// Routes mounts the page, below it "link", and WHIP at /_/whip/SITE. The last two take the token
// as their bearer token. directed leads a request to the node that knows the neighbors.
func (d Door) Routes(router chi.Router, directed func(http.Handler) http.Handler) {
	router.Get(Route+"{site}", d.servePage)
	router.With(signaling.AnyOrigin).Get(Route+"{site}/link", d.serveLink)
	router.Options(Route+"{site}/link", pages.Preflight)
	signaling.Mount(router.With(directed, signaling.AnyOrigin), "/_/whip/{site}", d.signal)
}

func (d Door) servePage(w http.ResponseWriter, r *http.Request) {
	site, _, err := signaling.Target(r)
	switch {
	case err != nil:
		signaling.Refuse(w, err)
	case d.Origins.Foreign(r, site):
		pages.Notice(w, http.StatusNotFound, "Not found", "This host belongs to another site. Open the link just as it was given to you.")
	case d.Limits.Afford(w, r):
		d.Origins.Camera(w.Header(), r)
		pages.Camera(w, site, d.Public+"/_/watch/"+string(site)+"/"+Stream)
	}
}

// serveLink tells a phone how much longer its link holds, so that it can say why its stream
// has ended even if home is out of reach by then.
func (d Door) serveLink(w http.ResponseWriter, r *http.Request) {
	site, _, err := signaling.Target(r)
	var seconds int64
	if err == nil {
		_, seconds, err = d.admit(r, site)
	}
	if err != nil {
		signaling.Refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(map[string]int64{"seconds": seconds}) // A phone that has missed this asks again.
}

func (d Door) signal(r *http.Request, signal protocol.Signal) (answer protocol.Answer, err error) {
	signal.Camera, signal.CameraSeconds, err = d.admit(r, signal.Site)
	if err != nil {
		return answer, err
	}
	signal.Name = Stream
	return d.Directory.Ingest(r, signal)
}

// admit returns the epoch of a request's link, and the seconds that it has left.
func (d Door) admit(r *http.Request, site protocol.Site) (protocol.Epoch, int64, error) {
	if !d.Limits.Spend(clients.Of(r.RemoteAddr)) {
		return 0, 0, protocol.Errorf(protocol.CodeBusy, "too many requests have come from your address: try again shortly")
	}
	epoch, seconds, err := d.Catalog.Camera(site, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if err != nil {
		d.Limits.Refused(r.RemoteAddr, err)
	}
	return epoch, seconds, err
}
