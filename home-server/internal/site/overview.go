package site

import (
	"net/http"
	"strings"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/clients"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

// AtomRoute is followed by a site's name.
const AtomRoute = "/_/atom/"

const atomEntries = 50

// ServeAtom serves the feed of a site's changes.
func (s *Server) ServeAtom(w http.ResponseWriter, r *http.Request) {
	site, err := protocol.ParseSite(strings.TrimPrefix(r.URL.Path, AtomRoute))
	if w.Header()["Cache-Control"] = noCache; err != nil {
		NotFound(w, r)
		return
	}
	err = s.servePage(w, r, site, AtomRoute, func() (made shelved, _ error) {
		if standing, err := s.findFolder(w, r, view{Scope: catalog.Scope{Site: site}}, ""); standing == nil {
			return made, err
		}
		recent, err := s.Catalog.Recent(site, atomEntries)
		if err == nil {
			made.Document, err = pages.Atom(site, s.Addresses.Of(site), s.Addresses.Public+AtomRoute+string(site), s.describedItems(site, recent, false, noDeadline))
		}
		return made, err
	})
	if err != nil {
		s.fail(w, err, "site", site)
	}
}

// serveRoot lists the sites that have asked for it.
func (s *Server) serveRoot(w http.ResponseWriter, r *http.Request) {
	after := r.URL.Query().Get("after")
	err := s.servePage(w, r, "", after, func() (made shelved, _ error) {
		if !s.Limits.Afford(w, r) {
			return made, nil
		}
		members, err := s.Catalog.Listed(after, pages.MostRows+1)
		if err != nil {
			return made, err
		}
		var root pages.Root
		for _, m := range members[:min(len(members), pages.MostRows)] {
			site := protocol.Site(m.Name)
			root.Sites = append(root.Sites, pages.Listed{Site: site, URL: s.Addresses.Of(site), Live: len(s.Directory.Live(site)) > 0, Publisher: s.publisher(site, m.Seen)})
		}
		if len(members) > pages.MostRows {
			root.Next = root.Sites[pages.MostRows-1].Site
		}
		made.Document, err = pages.Sites(root)
		return made, err
	})
	if err != nil {
		s.fail(w, err)
	}
}

// Recordings returns those that a stream's player offers.
func (s *Server) Recordings(r *http.Request, site protocol.Site, name protocol.Name) []pages.Item {
	if !s.Limits.Spend(clients.Of(r.RemoteAddr)) {
		return nil
	}
	last, err := s.Catalog.Last(site, protocol.Path(pages.Recordings+"/"+name), pages.MostRecordings)
	if err != nil {
		s.Log.Error("cannot list recordings", "site", site, "error", err)
	}
	return items(last, false)
}
