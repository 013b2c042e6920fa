// Package mesh keeps home and its mirrors alike. Each server holds links to a few others, offers
// them what it has, and sends for what it lacks. It trusts them with nothing that it can check.
package mesh

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/ingest"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/protocol"
)

// Agents are those that are connected to this server, on whichever of its nodes.
type Agents interface {
	Presence(site protocol.Site) ingest.Presence
	Present(to map[protocol.Site]ingest.Presence)
	Want(site protocol.Site, path protocol.Path, lacking catalog.Content)
	Check(site protocol.Site, path protocol.Path)
}

// Config needs all its fields, but home has no Own and no Home.
type Config struct {
	Catalog *catalog.Catalog
	Blobs   *blob.Store
	Ingest  *ingest.Service
	Agents  Agents
	Dialer  channel.Dialer
	Own     protocol.Mirror
	Home    channel.Server
	// Enter records a link that this server has dialled as a session of the peer's, until leave is called.
	Enter func(conn *channel.Conn, peer protocol.Grant) (tell func(ingest.Presence) error, leave func(), _ error)
	// Token makes one that leads a request to this process.
	Token func() (string, error)
	Log   *slog.Logger
}

// Mesh is one server's part. It is safe for concurrent use.
type Mesh struct {
	Config
	// replan is woken when links have come or gone, reload when the mirrors may have changed, and
	// beat when there is news for the pulses.
	replan, reload, beat wakeup.Call
	// idle says that home has no link, so that its reads concern nobody.
	idle atomic.Bool
	// refusal is home's reason, once it has barred this mirror.
	refusal atomic.Pointer[protocol.Error]
	// owing says that this mirror has files that home may lack.
	owing  atomic.Bool
	roster roster
	sums   sums
	pulses pulses
	needs  needs
	// rates has that of the last delivery to each peer, by its name. They outlast the links.
	rates sync.Map
	// missed has the chosen sites that have been warned of.
	missed sync.Map

	mu    sync.RWMutex
	links map[*link]bool
}

// New returns a mesh that has yet to Run.
func New(config Config) (*Mesh, error) {
	m := &Mesh{Config: config, replan: wakeup.New(), reload: wakeup.New(), beat: wakeup.New(), links: map[*link]bool{},
		roster: roster{followers: map[*channel.Conn]*follower{}}, sums: sums{known: map[scope]siteSum{}},
		pulses: pulses{elsewhere: map[protocol.Site]*sighting{}, reads: map[protocol.Site]map[protocol.Path]int{}},
		needs:  needs{bySite: map[protocol.Site]map[protocol.Path]*need{}}}
	m.idle.Store(!m.Catalog.IsMirror())
	reason, err := m.Catalog.Barred()
	if err != nil {
		return nil, err
	}
	if reason != "" {
		m.refuse(reason)
	}
	return m, m.loadRoster()
}

// Run keeps up the links, and has a mirror erase what it may not keep, until ctx ends.
func (m *Mesh) Run(ctx context.Context) {
	var workers sync.WaitGroup
	workers.Go(func() { m.keepPulsing(ctx) })
	if m.Catalog.IsMirror() {
		workers.Go(func() { m.keepErasing(ctx) })
	}
	m.keepLinked(ctx)
	workers.Wait()
	m.roster.telling.Wait()
}

// Changed offers paths to the peers, and the terms of their site. It takes what catalog.Watcher.Paths does.
func (m *Mesh) Changed(site protocol.Site, paths []protocol.Path) {
	for _, l := range m.linksFor(site) {
		l.offer(site, paths)
		m.beat.Wake()
	}
}

// Figures returns how many links there are, and how many files are on their way over them.
func (m *Mesh) Figures() (links, lacking int) {
	m.needs.mu.Lock()
	for _, paths := range m.needs.bySite {
		lacking += len(paths)
	}
	m.needs.mu.Unlock()
	return len(m.linksFor("")), lacking
}

// linksFor returns the links on which both sides carry a site, or for "" all.
func (m *Mesh) linksFor(site protocol.Site) (links []*link) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for l := range m.links {
		if site == "" || l.shares(site) {
			links = append(links, l)
		}
	}
	return links
}

func (m *Mesh) add(l *link) (remove func()) {
	change := func(edit func()) {
		m.mu.Lock()
		defer m.mu.Unlock()
		edit()
		m.idle.Store(len(m.links) == 0 && !m.Catalog.IsMirror())
		m.replan.Wake()
		m.beat.Wake()
	}
	change(func() { m.links[l] = true })
	return func() { change(func() { delete(m.links, l) }) }
}
