// Package site serves the sites' files and listings to browsers.
package site

import (
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/ingest"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

// Config is what a Server reads from.
type Config struct {
	Catalog   *catalog.Catalog
	Blobs     *blob.Store
	Agents    *ingest.Service
	Live      func(protocol.Site) []pages.Live
	Addresses Addresses
	Log       *slog.Logger
}

// Server answers GET and HEAD for every path outside /_/.
type Server struct {
	Config
	hot *hot
}

// New returns a server. Close it after use.
func New(config Config) (*Server, error) {
	hot, err := newHot()
	return &Server{Config: config, hot: hot}, err
}

// Close frees the hot cache.
func (s *Server) Close() { s.hot.cache.Close() }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Readers always ask again, so that they hear of a new version. It costs a 304.
	w.Header()["Cache-Control"] = noCache
	name, rest := s.Addresses.split(r)
	if name == "" && rest == "" {
		pages.Notice(w, http.StatusOK, "Fieldcast", "This is a Fieldcast home server. Each site on it has an address of its own: ask its publisher for the link.")
		return
	}
	site, err := protocol.ParseSite(name)
	var within protocol.Path
	if err == nil && len(rest) > 1 {
		within, err = protocol.ParsePath(strings.TrimSuffix(rest[1:], "/"))
	}
	if err != nil {
		NotFound(w, r)
		return
	}
	if strings.HasSuffix(rest, "/") {
		err = s.serveFolder(w, r, site, within)
	} else {
		err = s.serveName(w, r, site, within)
	}
	if err != nil {
		s.Log.Error("cannot serve", "site", site, "path", within, "error", err)
		clear(w.Header())
		pages.Notice(w, http.StatusInternalServerError, "Cannot be read", "The server could not read this. Its log tells the operator why.")
	}
}

// NotFound answers alike for what never existed, is deleted or is private.
func NotFound(w http.ResponseWriter, _ *http.Request) {
	pages.Notice(w, http.StatusNotFound, "Not found", "Nothing is published at this address.")
}

// serveName serves a file, or leads to the folder of that name.
func (s *Server) serveName(w http.ResponseWriter, r *http.Request, site protocol.Site, name protocol.Path) error {
	resource, err := s.Catalog.Lookup(site, name)
	if err != nil {
		return err
	}
	if resource.Path != "" {
		return s.serveResource(w, r, site, resource)
	}
	if exists, err := s.hasFolder(site, name); err != nil {
		return err
	} else if !exists {
		if name != "" && r.Method == http.MethodGet && s.Agents.Presence(site).Pull {
			s.Agents.Check(site, name)
		}
		NotFound(w, r)
		return nil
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
