// Package console is the agent's HTTP side: its page, its status, and the routes
// by which local programs go live.
package console

import (
	"cmp"
	"encoding/json"
	"net"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/skip2/go-qrcode"

	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/host"
)

// Routes of the agent's own commands.
const (
	StatusRoute  = "/api/status"
	AttachRoute  = "/api/attach"
	ShareRoute   = "/api/share"
	RemoveRoute  = "/api/remove"
	ConfirmRoute = "/api/confirm"
)

// Console serves one host.
type Console struct {
	Host *host.Host
	// Token admits requests from other computers and other accounts, and the agent's own commands.
	Token string
	// Strict asks the owner for the token too.
	Strict bool
	// Attach serves AttachRoute.
	Attach http.Handler
}

// Handler returns all routes.
func (c Console) Handler() http.Handler {
	router := chi.NewRouter()
	router.Use(middleware.GetHead)
	// The page holds nothing, and is opened before it can show the token.
	page := router.With(c.admit(underOwnName))
	page.Get("/", func(w http.ResponseWriter, _ *http.Request) { pages.Console(w) })
	page.Handle("/_/assets/*", pages.Assets())
	router.Get(ProofRoute, c.prove)
	// This one names a folder to publish, and so could read any of its user's files.
	router.With(c.admit(nobody)).Handle(AttachRoute, c.Attach)
	guard := c.admit(c.owner)
	api := router.With(guard)
	api.Get(StatusRoute, c.status)
	api.Get("/api/qr", c.qr)
	api.Get("/api/links", c.listLinks)
	api.Post(ShareRoute, action(c.share))
	router.With(c.admit(nobody)).Post(RemoveRoute, action(c.Host.Remove))
	api.Post("/api/record", action(c.record))
	api.Post("/api/pause", onFolder(c, pause))
	api.Post("/api/urgent", onFolder(c, hurry))
	api.Post(ConfirmRoute, action(c.Host.Confirm))
	api.Post("/api/confirm-deletions", onFolder(c, confirm))
	api.Put(filesRoute+"*", c.addFile)
	c.Host.Link.Live.Routes(router, guard)
	return newAccountChecker(c, router)
}

// URL is where a browser opens the console on a listener.
func (c Console) URL(bound net.Addr) string {
	address := serve.URLs("", "http", bound)[0] + "/"
	if !c.Strict && knowsItsOwner(bound) {
		return address
	}
	return address + "#token=" + c.Token
}

func (c Console) status(w http.ResponseWriter, _ *http.Request) {
	s, err := c.Host.Status()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	reply(w, s)
}

// qr answers with the squares of the site's QR code, row by row.
func (c Console) qr(w http.ResponseWriter, _ *http.Request) {
	code, err := qrcode.New(cmp.Or(c.Host.Link.Report().SiteURL, c.Host.Link.Member.SiteURL), qrcode.Low)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	reply(w, code.Bitmap())
}

func reply(w http.ResponseWriter, answer any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(answer) // A reader who has left needs no answer.
}
