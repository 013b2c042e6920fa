// Package directory is home's part of the live path: it knows the neighbors and
// what each carries, and leads viewers to them.
package directory

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

// Directory holds the neighbors that are connected. It stores nothing: they tell
// it everything again when they reconnect.
type Directory struct {
	log *slog.Logger

	mu        sync.Mutex
	neighbors map[protocol.Name]*neighbor
	changed   chan struct{}
	// declarations counts the LIVE messages heard, to tell which came last.
	declarations int64
}

// New returns an empty directory.
func New(log *slog.Logger) *Directory {
	return &Directory{log: log, neighbors: map[protocol.Name]*neighbor{}, changed: make(chan struct{})}
}

// Neighbors returns the neighbors in order of name, and a channel that closes at
// the next change.
func (d *Directory) Neighbors() ([]protocol.Neighbor, <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	list := make([]protocol.Neighbor, 0, len(d.neighbors))
	for _, name := range slices.Sorted(maps.Keys(d.neighbors)) {
		n := d.neighbors[name]
		list = append(list, protocol.Neighbor{Grant: n.conn.Welcome.Grant, URLs: n.URLs})
	}
	return list, d.changed
}

// Live returns what site has live, in order of name.
func (d *Directory) Live(site protocol.Site) []pages.Live {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.carrier(site)
	if n == nil {
		return nil
	}
	var list []pages.Live
	for _, source := range n.sites[site].Sources {
		list = append(list, pages.Live{Name: source.Name, Kind: string(source.Kind)})
	}
	slices.SortFunc(list, func(a, b pages.Live) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// carrier returns the neighbor that carries site, or nil. For a while after an
// agent has moved or been replaced, two may claim to: the later epoch wins, then
// the later word. The caller holds d.mu.
func (d *Directory) carrier(site protocol.Site) *neighbor {
	var best *neighbor
	var latest declaration
	for _, n := range d.neighbors {
		if live, ok := n.sites[site]; ok && cmp.Or(cmp.Compare(live.Epoch, latest.Epoch), cmp.Compare(live.order, latest.order)) > 0 {
			best, latest = n, live
		}
	}
	return best
}

// find returns a source of the given kind and its neighbor. The caller holds d.mu.
func (d *Directory) find(site protocol.Site, name protocol.Name, kind protocol.Kind) (*neighbor, protocol.Source, error) {
	if len(d.neighbors) == 0 {
		return nil, protocol.Source{}, protocol.Errorf(protocol.CodeBusy,
			"nothing can be live, because no neighbor server is connected to this home server: ask its operator to start one")
	}
	if n := d.carrier(site); n != nil {
		for _, source := range n.sites[site].Sources {
			if source.Name == name {
				return n, source, source.Expect(site, kind)
			}
		}
	}
	return nil, protocol.Source{}, protocol.NotLive(site, name)
}

// announce wakes those who wait for a change. The caller holds d.mu.
func (d *Directory) announce() {
	close(d.changed)
	d.changed = make(chan struct{})
}
