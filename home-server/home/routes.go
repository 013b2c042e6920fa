package home

import (
	"io"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/fieldcast/fieldcast/home-server/internal/camera"
	"github.com/fieldcast/fieldcast/home-server/internal/site"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

// routes are the same on both listeners, since a proxy may end the peers' TLS.
func (p parts) routes() http.Handler {
	router, sites := chi.NewRouter(), p.sites
	router.Use(middleware.GetHead)
	router.Get(protocol.ControlRoute, p.ServeHTTP)
	sessioned := router.With(p.Node.Sessioned)
	sessioned.Post(protocol.DataRoute+"{transfer}", p.Ingest.ServeData)
	sessioned.Post(protocol.PreviewRoute+"{version}", p.Ingest.ServePreview)
	sessioned.Get(protocol.ContentRoute+"{version}", p.Archive.ServeHTTP)
	sessioned.Get(protocol.LaneRoute, p.Mesh.ServeLane)
	router.Get("/_/health", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	indexed := router.With(p.index)
	indexed.Get(site.AtomRoute+"{site}", sites.ServeAtom)
	router.Handle("/_/assets/*", pages.Assets())
	p.Directory.Routes(indexed.With(p.Node.Directed), sites.Recordings)
	door := camera.Door{Catalog: p.Catalog, Directory: p.Directory, Origins: sites.Origins, Limits: p.Limits, Public: p.Addresses.Public}
	door.Routes(router, p.Node.Directed)
	router.Get("/*", sites.ServeHTTP)
	router.Options("/*", pages.Preflight)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		// Reads of files are nearly all requests, and need no routing.
		case r.Method == http.MethodGet && strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "/_/"):
			sites.ServeHTTP(w, r)
		case strings.HasPrefix(path, protocol.LinkRoute):
			sites.ServeLink(w, r)
		default:
			router.ServeHTTP(w, r)
		}
	})
}

// index keeps search engines from the routes of a {site} that is not listed.
func (p parts) index(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.sites.Origins.Index(w.Header(), protocol.Site(chi.URLParam(r, "site")))
		next.ServeHTTP(w, r)
	})
}
