package site

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// shelfLife bounds how far a page's percentages and times lag. Its files never do.
	shelfLife = time.Second
	shelfSize = 256
	// shelfBytes bounds its memory, since a listing as JSON can be large.
	shelfBytes = 16 << 20
)

// shelf holds the pages that were made lately, so that any number of readers can keep one open.
type shelf struct {
	mu      sync.Mutex
	cleared time.Time
	pages   map[string]shelved
	bytes   int
}

type shelved struct {
	*pages.Document
	freshness []string
}

func (s *shelf) get(key string) shelved {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.cleared) > shelfLife {
		s.cleared, s.pages = time.Now(), map[string]shelved{}
		s.bytes = 0
	}
	return s.pages[key]
}

func (s *shelf) put(key string, page shelved) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pages) < shelfSize && s.bytes+page.Size() <= shelfBytes {
		s.pages[key] = page
		s.bytes += page.Size()
	}
}

// servePage serves what create has made for the same site and variant, as the site now
// stands. If create returns no page, it has answered.
func (s *Server) servePage(w http.ResponseWriter, r *http.Request, site protocol.Site, variant any, create func() (shelved, error)) (err error) {
	key := fmt.Sprintf("%q %#v %d %v %v", site, variant, s.Catalog.Edition(site), s.Agents.Presence(site), s.Directory.Live(site))
	page := s.shelf.get(key)
	if page.Document == nil {
		if page, err = create(); err != nil || page.Document == nil {
			return err
		}
		s.shelf.put(key, page)
	}
	if !s.hot.loans.borrow(page.Document, page.Size()) {
		busy(w)
		return nil
	}
	defer s.hot.loans.giveBack(page.Document, page.Size())
	if page.freshness != nil {
		w.Header()[freshnessHeader] = page.freshness
	}
	page.Serve(w, r, accepts(r.Header["Accept-Encoding"], "gzip"))
	return nil
}
