package mesh

import (
	"fmt"
	"slices"
	"sync"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

// sums spares a comparison the reading of sites that have not changed since the last.
type sums struct {
	mu    sync.Mutex
	known map[scope]siteSum
}

type scope struct {
	site    protocol.Site
	trusted bool
}

type siteSum struct {
	edition int64
	sum     uint64
}

func (m *Mesh) paths(of scope) (items []item, err error) {
	edition := m.Catalog.Edition(of.site)
	var text []byte
	err = m.Catalog.Holdings(of.site, of.trusted, func(h catalog.Holding) {
		text = fmt.Appendf(text[:0], "%s %s %t %t %s", h.Latest, h.Served, h.Sealed, h.Exposed, h.Path)
		items = append(items, item{hashOf([]byte(h.Path)), hashOf(text), string(h.Path)})
	})
	if err != nil {
		return nil, err
	}
	err = m.Catalog.Withdrawals(of.site, of.trusted, func(w catalog.WithdrawalState) {
		text = fmt.Appendf(text[:0], "%s %t %t %s", w.Version, w.Sealed, w.Cancelled, w.Path)
		// No path begins with a slash.
		items = append(items, item{hashOf([]byte("/" + w.Path)), hashOf(text), string(w.Path)})
	})
	if err == nil {
		m.sums.mu.Lock()
		defer m.sums.mu.Unlock()
		m.sums.known[of] = siteSum{edition, total(items)}
	}
	return items, err
}

func (l *link) sites() (items []item, _ error) {
	sites, err := l.Catalog.Sites()
	for _, site := range slices.DeleteFunc(sites, func(site protocol.Site) bool { return !l.shares(site) }) {
		of := scope{site, l.trusted}
		l.sums.mu.Lock()
		known, ok := l.sums.known[of]
		l.sums.mu.Unlock()
		if !ok || known.edition != l.Catalog.Edition(site) {
			paths, err := l.paths(of)
			if err != nil {
				return nil, err
			}
			known.sum = total(paths)
		}
		if known.sum != 0 {
			key := hashOf([]byte(site))
			items = append(items, item{key, known.sum ^ key, string(site)})
		}
	}
	return items, err
}
