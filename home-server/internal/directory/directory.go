// Package directory is home's part of the live path: it knows the neighbors, their
// load and what each carries, and leads viewers to them.
package directory

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/protocol"
)

// publishPause bounds what a restless directory costs each agent's link.
const publishPause = 500 * time.Millisecond

var errNoNeighbor = protocol.Errorf(protocol.CodeNoNeighbor,
	"nothing can be live, because no neighbor server is connected to this home server: ask its operator to start one")

// Directory holds the neighbors that are connected. It stores nothing: they tell
// it everything again when they reconnect.
type Directory struct {
	log *slog.Logger

	mu        sync.Mutex
	neighbors map[protocol.Name]*neighbor
	changed   wakeup.Change
	sites     map[protocol.Site]*site
	// declarations counts the LIVE messages heard, to tell which came last.
	declarations int64
	// Moved is woken when Snapshot may differ.
	Moved  wakeup.Call
	shadow shadow
}

// New returns an empty directory.
func New(log *slog.Logger) *Directory {
	return &Directory{log: log, neighbors: map[protocol.Name]*neighbor{}, sites: map[protocol.Site]*site{},
		Moved: wakeup.New(), shadow: shadow{live: map[protocol.Site][]pages.Live{}}}
}

// Close stops the directory's timers. Call it when all sessions have ended.
func (d *Directory) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.sites {
		for name := range s.claims {
			s.drop(name)
		}
	}
}

// Publish keeps a member told of the neighbors. Call wait when its session has ended.
func (d *Directory) Publish(conn *channel.Conn) (wait func()) {
	var sent time.Time
	return wakeup.Follow(conn.Context(), func() context.Context {
		backoff.Sleep(conn.Context(), time.Until(sent.Add(publishPause)))
		neighbors, changed := d.list()
		_ = conn.Send(&protocol.Neighbors{Neighbors: neighbors}) // Receive reports a channel that has ended.
		sent = time.Now()
		return changed
	})
}

// list returns the neighbors in order of name, and a context that ends at the next change.
func (d *Directory) list() ([]protocol.Neighbor, context.Context) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.neighbors) == 0 && d.shadow.neighbors != nil {
		return d.shadow.neighbors, d.changed.Next()
	}
	return d.own(), d.changed.Next()
}

// own needs d.mu.
func (d *Directory) own() []protocol.Neighbor {
	list := make([]protocol.Neighbor, 0, len(d.neighbors))
	for _, name := range slices.Sorted(maps.Keys(d.neighbors)) {
		n := d.neighbors[name]
		list = append(list, protocol.Neighbor{Grant: n.conn.Welcome.Grant, URLs: n.URLs, Full: n.crowded})
	}
	return list
}

// Live returns what site has live in public, in order of name.
func (d *Directory) Live(site protocol.Site) []pages.Live {
	d.mu.Lock()
	defer d.mu.Unlock()
	if list := d.shadow.live[site]; list != nil {
		return list
	}
	return d.sites[site].public()
}

// public needs Directory.mu.
func (s *site) public() (list []pages.Live) {
	if s != nil && !s.live.Away {
		for _, source := range s.live.Sources {
			if !source.Private && source.Held == nil {
				list = append(list, pages.Live{Name: source.Name, Kind: string(source.Kind)})
			}
		}
	}
	slices.SortFunc(list, func(a, b pages.Live) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// find returns a source of the given kind, whose site may be away. One that is private
// is not live, except to a link for it. The caller holds d.mu.
func (d *Directory) find(of protocol.Site, name protocol.Name, kind protocol.Kind, link protocol.Digest) (*site, protocol.Source, error) {
	if len(d.neighbors) == 0 {
		return nil, protocol.Source{}, errNoNeighbor
	}
	if s := d.sites[of]; s != nil {
		for _, source := range s.live.Sources {
			if source.Name == name && source.Admits(link) {
				return s, source, cmp.Or(source.Expect(of, kind), source.Paused(of))
			}
		}
	}
	return nil, protocol.Source{}, protocol.NotLive(of, name)
}

// relist says that the neighbors have changed. The caller holds d.mu.
func (d *Directory) relist() {
	d.changed.Signal()
	d.Moved.Wake()
}

func await(ctx context.Context, changed <-chan struct{}) {
	select {
	case <-changed:
	case <-ctx.Done():
	}
}
