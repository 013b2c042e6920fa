package site

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

// pageSize is the most names on one page of a listing.
const pageSize = 1000

// hasFolder reports whether a folder holds anything public. A site's root exists
// as soon as the site has joined.
func (s *Server) hasFolder(site protocol.Site, folder protocol.Path) (bool, error) {
	if folder == "" {
		return s.Catalog.HasSite(site)
	}
	children, err := s.Catalog.List(site, folder, "", 1)
	return len(children) > 0, err
}

// serveFolder serves a folder's index.html, or else lists it.
func (s *Server) serveFolder(w http.ResponseWriter, r *http.Request, site protocol.Site, folder protocol.Path) error {
	index, err := s.Catalog.Lookup(site, protocol.Path(path.Join(string(folder), "index.html")))
	if err != nil {
		return err
	}
	if index.Path != "" {
		return s.serveResource(w, r, site, index)
	}
	if exists, err := s.hasFolder(site, folder); err != nil {
		return err
	} else if !exists {
		NotFound(w, r)
		return nil
	}
	children, err := s.Catalog.List(site, folder, r.URL.Query().Get("after"), pageSize+1)
	if err != nil {
		return err
	}
	page := pages.Folder{Site: site, Path: string(folder)}
	if len(children) > pageSize {
		children = children[:pageSize]
		page.Next = children[pageSize-1].Name
	}
	if folder == "" {
		page.Live = s.Live(site)
	}
	agent := s.Agents.Presence(site)
	var files []pages.Item
	for _, child := range children {
		if name, dir := strings.CutSuffix(child.Name, "/"); dir {
			page.Items = append(page.Items, pages.Item{Name: name, Dir: true})
		} else {
			file := item(child)
			file.OnDemand = agent.Pull || child.OnDemand
			files = append(files, file)
		}
	}
	page.Items = append(page.Items, files...)
	page.Freshness = freshness(agent, slices.ContainsFunc(children, func(c catalog.Child) bool { return c.Behind }))[0]
	w.Header().Set(freshnessHeader, page.Freshness)
	pages.Listing(w, page)
	return nil
}

func item(file catalog.Child) pages.Item {
	if file.Served.ID == 0 {
		return pages.Item{Name: file.Name, Size: file.Next.Size, State: "arriving"}
	}
	item := pages.Item{Name: file.Name, Size: file.Served.Size, Modified: file.Switched()}
	if file.Behind {
		item.State = "stale"
	}
	return item
}
