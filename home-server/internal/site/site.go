// Package site serves the sites' files and listings to browsers.
package site

import (
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/cluster"
	"github.com/fieldcast/fieldcast/home-server/internal/directory"
	"github.com/fieldcast/fieldcast/home-server/internal/ingest"
	"github.com/fieldcast/fieldcast/home-server/internal/mesh"
	"github.com/fieldcast/fieldcast/home-server/internal/origin"
	"github.com/fieldcast/fieldcast/internal/clients"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

// Agents are the sites' agents, wherever they are connected.
type Agents interface {
	Presence(site protocol.Site) ingest.Presence
	Want(site protocol.Site, path protocol.Path, lacking catalog.Content)
	Check(site protocol.Site, path protocol.Path)
}

// Config is what a Server reads from.
type Config struct {
	Catalog *catalog.Catalog
	Blobs   *blob.Store
	Agents  Agents
	Mesh    *mesh.Mesh
	// Node is nil outside a cluster.
	Node      *cluster.Node
	Directory *directory.Directory
	Limits    *clients.Limits
	Addresses Addresses
	Log       *slog.Logger
}

// Server answers GET and HEAD for every path outside /_/.
type Server struct {
	Config
	// Origins keeps the sites apart in browsers.
	Origins  *origin.Policy
	hot      *hot
	shelf    shelf
	spare    spare
	requests atomic.Int64
}

// New returns a server. Close it after use.
func New(config Config) (*Server, error) {
	peerURLs, err := config.Catalog.PeerURLs()
	if err != nil {
		return nil, err
	}
	origins, err := origin.NewPolicy(config.Catalog, config.Addresses.Public, peerURLs, config.Addresses.Domain)
	if err != nil {
		return nil, err
	}
	hot, err := newHot()
	return &Server{Config: config, Origins: origins, hot: hot}, err
}

// Forget empties the hot cache, which may hold what was found damaged.
func (s *Server) Forget() { s.hot.cache.Clear() }

// Close frees the hot cache.
func (s *Server) Close() { s.hot.cache.Close() }

// Requests counts those that have come.
func (s *Server) Requests() int64 { return s.requests.Load() }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	// Readers always ask again, so that they hear of a new version. It costs a 304.
	w.Header()["Cache-Control"] = noCache
	name, rest := s.split(r)
	if name == "" && rest == "" {
		s.serveRoot(w, r)
		return
	}
	site, err := protocol.ParseSite(name)
	if err != nil {
		NotFound(w, r)
		return
	}
	if s.Origins.Public(w, r, site) {
		s.serve(w, r, view{Scope: catalog.Scope{Site: site}}, rest)
	}
}

// split returns the name of the site that a request is for, and the path within
// it. The path begins with a slash, or is empty if the request ends at the name.
func (s *Server) split(r *http.Request) (name, rest string) {
	if owner, ownHost := s.Origins.HostOwner(r); ownHost {
		return owner, r.URL.Path
	}
	rest = strings.TrimPrefix(r.URL.Path, "/")
	name, _, _ = strings.Cut(rest, "/")
	return name, rest[len(name):]
}

// view is a site as one reader may see it.
type view struct {
	catalog.Scope
	// link is the one that the reader has come by, if the scope is private.
	link catalog.Link
}

// serve takes a path that begins with a slash, or is empty.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, v view, rest string) {
	var within protocol.Path
	var err error
	if len(rest) > 1 {
		within, err = protocol.ParsePath(strings.TrimSuffix(rest[1:], "/"))
	}
	switch {
	case err != nil || v.Private && !v.link.Covers(within):
		NotFound(w, r)
		return
	case strings.HasSuffix(rest, "/"):
		err = s.serveFolder(w, r, v, within)
	default:
		err = s.serveName(w, r, v, within)
	}
	if err != nil {
		s.fail(w, err, "site", v.Site, "path", within)
	}
}

func (s *Server) fail(w http.ResponseWriter, err error, about ...any) {
	pages.ResetHeader(w.Header())
	if s.cutOff() {
		pages.Later(w, "Out of reach", "This server cannot reach its storage just now, and has no copy of this at hand. This page tries again by itself.")
		return
	}
	s.Log.Error("cannot serve", append(about, "error", err)...)
	pages.Notice(w, http.StatusInternalServerError, "Cannot be read", "The server could not read this. Its log tells the operator why.")
}

var errWithdrawn = errors.New("the file is no longer published")

// permit returns a check that a reader may still have a path.
func (s *Server) permit(v view, path protocol.Path) func() error {
	return func() error {
		resource, err := s.Catalog.Lookup(v.Scope, path)
		link := v.link
		if err == nil && v.Private {
			link, err = s.Catalog.Link(link.Digest)
		}
		if err == nil && (resource.Path == "" || link != v.link) {
			err = errWithdrawn
		}
		return err
	}
}

// NotFound answers alike for what never existed, is deleted or is private.
func NotFound(w http.ResponseWriter, _ *http.Request) {
	pages.Notice(w, http.StatusNotFound, "Not found", "Nothing is published at this address.")
}

// serveName serves a file, or leads to the folder of that name.
func (s *Server) serveName(w http.ResponseWriter, r *http.Request, v view, name protocol.Path) error {
	resource, err := s.Catalog.Lookup(v.Scope, name)
	if err != nil {
		return err
	}
	if strings.HasPrefix(r.URL.RawQuery, "thumbnail=") && resource.Served.ID != 0 && inGallery(resource) {
		return s.serveThumbnail(w, r, v, resource)
	}
	if resource.Path != "" {
		return s.serveResource(w, r, v, resource)
	}
	if standing, err := s.findFolder(w, r, v, name); standing == nil {
		return err
	}
	target := url.URL{Path: "./" + path.Base(r.URL.Path) + "/", RawQuery: r.URL.RawQuery}
	w.Header().Set("Location", target.String())
	w.WriteHeader(http.StatusFound)
	return nil
}

func freshness(agent ingest.Presence, behind bool) []string {
	switch {
	case behind:
		return stale
	case !agent.Confirmed:
		return unconfirmed
	}
	return current
}
