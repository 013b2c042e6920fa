package site

import (
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

// newest is how many of the latest files a front page names.
const newest = 5

// findFolder returns how the site stands if a folder holds anything for the reader, and has
// answered if not. A site's root exists as soon as the site has joined.
func (s *Server) findFolder(w http.ResponseWriter, r *http.Request, v view, folder protocol.Path) (*catalog.Standing, error) {
	if !s.Limits.Afford(w, r) {
		return nil, nil
	}
	standing, err := s.Catalog.Standing(v.Site)
	var children []catalog.Child
	if err == nil && folder != "" {
		children, err = s.Catalog.List(v.Scope, folder, "", 1)
	}
	switch {
	case err != nil:
	case standing.Down:
		pages.Notice(w, http.StatusGone, "Taken down", "The operator of this server has taken this site down.")
	case standing.Held:
		pages.Later(w, "Being restored", "This site has been restored from a backup, and is shown again once its publisher has confirmed it.")
	case len(children) > 0 || folder == "" && standing.Joined:
		return &standing, nil
	default:
		if folder != "" && r.Method == http.MethodGet && s.Agents.Presence(v.Site).Pull {
			s.Agents.Check(v.Site, folder)
		}
		NotFound(w, r)
	}
	return nil, err
}

// serveFolder serves a folder's index.html, or else lists it.
func (s *Server) serveFolder(w http.ResponseWriter, r *http.Request, v view, folder protocol.Path) error {
	index, err := s.Catalog.Lookup(v.Scope, protocol.Path(path.Join(string(folder), "index.html")))
	if err != nil {
		return err
	}
	if index.Path != "" {
		return s.serveResource(w, r, v, index)
	}
	query, accept := r.URL.Query(), r.Header["Accept"]
	l := listing{v, folder, query.Get("after"), query.Get("format") == "json" || accepts(accept, "application/json") && !accepts(accept, "text/html")}
	return s.servePage(w, r, v.Site, l, func() (shelved, error) {
		standing, err := s.findFolder(w, r, v, folder)
		if standing == nil && err == nil {
			return shelved{}, nil
		}
		var page pages.Folder
		if edition := s.Catalog.Edition(v.Site); err == nil {
			if page, err = s.list(l, *standing); err == nil {
				s.keep(l, edition, page)
			}
		}
		if err != nil && !s.recall(l, &page) {
			return shelved{}, err
		}
		return l.render(page)
	})
}

// listing is one page of a folder.
type listing struct {
	view
	folder protocol.Path
	after  string
	json   bool
}

func (s *Server) list(l listing, standing catalog.Standing) (page pages.Folder, err error) {
	most := pages.MostNames
	if !l.json {
		most = pages.MostRows
	}
	children, err := s.Catalog.List(l.Scope, l.folder, l.after, most+1)
	if err != nil {
		return page, err
	}
	agent := s.Agents.Presence(l.Site)
	deadline := pages.InspectionDeadline(l.json)
	page = pages.Folder{Site: l.Site, Path: string(l.folder), Top: string(l.link.Path), Linked: l.Private, After: l.after,
		Items: s.describedItems(l.Site, children, agent.Pull, deadline), Publisher: s.publisher(l.Site, standing.Seen),
		Budget: pages.Budget{Requests: ahead(standing.RequestsWait), Changes: ahead(standing.ChangesWait)}}
	if !l.json {
		most = min(most, pages.Fitting(page.Items))
	}
	if len(children) > most {
		page.Items, page.Next = page.Items[:most], children[most-1].Name
	}
	pending, err := s.Catalog.Pending(l.Scope, l.folder, agent.Pull)
	if err != nil {
		return page, err
	}
	page.Pending = pending.Found
	if pending.Unknown || !page.Budget.Changes.IsZero() {
		agent.Confirmed = false
	}
	page.Freshness = freshness(agent, page.Pending || slices.ContainsFunc(page.Items, func(i pages.Item) bool { return i.State != "" }))[0]
	if l.folder == "" && l.after == "" {
		page.Live = s.Directory.Live(l.Site)
	}
	if l.after == "" && !l.json {
		err = s.introduce(l, &page)
	}
	return page, err
}

func (l listing) render(page pages.Folder) (made shelved, err error) {
	if made.freshness = []string{page.Freshness}; l.json {
		made.Document, err = pages.ListingJSON(page)
	} else {
		made.Document, err = pages.Listing(page)
	}
	return made, err
}

// introduce adds what only a folder's first page has.
func (s *Server) introduce(l listing, page *pages.Folder) error {
	// A site of a few files has them all in view already.
	if l.folder == "" && (len(page.Items) > newest || slices.ContainsFunc(page.Items, func(i pages.Item) bool { return i.Dir })) {
		recent, err := s.Catalog.Recent(l.Site, newest)
		if page.Recent = items(recent, false); err != nil {
			return err
		}
	}
	for _, name := range pages.ReadmeNames {
		readme, err := s.Catalog.Lookup(l.Scope, protocol.Path(path.Join(string(l.folder), name)))
		if err != nil {
			return err
		}
		if readme.Behind {
			s.Agents.Want(l.Site, readme.Path, readme.Next)
		}
		if readme.Served.ID != 0 {
			if page.Readme, err = s.readme(name, servedFile(l.Site, readme)); err != nil {
				s.Log.Error("cannot render a README", "site", l.Site, "error", err)
			}
			break
		}
	}
	return nil
}

// readme is none if the file is withheld.
func (s *Server) readme(name string, f file) (pages.Readme, error) {
	plain, _, err := s.plain(f)
	if err != nil || s.withheld(f, plain.found) {
		return pages.Readme{}, err
	}
	source := s.open(f, plain, nil)
	defer source.Close()
	return pages.RenderReadme(name, source)
}

func (s *Server) publisher(site protocol.Site, seen int64) pages.Publisher {
	p := pages.Publisher{Online: s.Agents.Presence(site).Online}
	if seen > 0 && !p.Online {
		p.Seen = time.Unix(seen, 0)
	}
	return p
}
