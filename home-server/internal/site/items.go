package site

import (
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

// noDeadline has describedItems inspect all files.
var noDeadline time.Time

// items returns the rows of a listing, without their digests.
func items(children []catalog.Child, pull bool) []pages.Item {
	all := make([]pages.Item, len(children))
	for i, child := range children {
		item := &all[i]
		item.Name, item.Dir = strings.CutSuffix(child.Name, "/")
		if child.Behind {
			item.Size, item.State, item.OnDemand = child.Next.Size, "arriving", pull || child.OnDemand
			item.Arrived, item.Coming = child.Arrived(), child.Next.Size
			item.HeldBack = !heldUntil(child.Resource, pull).IsZero()
		}
		if child.Served.ID != 0 {
			item.Size, item.Modified, item.Picture = child.Served.Size, child.Switched(), inGallery(child.Resource)
			item.Outdated = child.Outdated && !child.Behind
			if child.Behind || child.Outdated {
				item.State = "stale"
			}
		}
	}
	return all
}

// describedItems is items with the digests of the bytes that readers get, and with the files that are withheld marked.
func (s *Server) describedItems(site protocol.Site, children []catalog.Child, pull bool, deadline time.Time) []pages.Item {
	all := items(children, pull)
	for i, child := range children {
		if child.Served.ID == 0 {
			continue
		}
		item := &all[i]
		f := servedFile(site, child.Resource)
		if f.original {
			item.Digest = f.Digest
			continue
		}
		if found := s.inspectBefore(f, deadline); found != nil {
			item.Digest, item.Withheld = f.digest(found), s.withheld(f, found)
		}
		if item.Digest == (protocol.Digest{}) {
			item.Tag = s.disguise(f)
		}
	}
	return all
}

// inspectBefore returns nil if the deadline has passed and memory does not know the file, or if it cannot be read.
func (s *Server) inspectBefore(f file, deadline time.Time) *inspection {
	if !deadline.IsZero() && time.Now().After(deadline) {
		return s.knownInspection(f)
	}
	original := s.openOriginal(f, nil)
	defer original.Close()
	found, _ := s.inspect(f, original) // A listing does without it, and whoever opens the file is told why.
	return found
}
