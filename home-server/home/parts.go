package home

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/fieldcast/fieldcast/home-server/internal/archive"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/cluster"
	"github.com/fieldcast/fieldcast/home-server/internal/collector"
	"github.com/fieldcast/fieldcast/home-server/internal/directory"
	"github.com/fieldcast/fieldcast/home-server/internal/ingest"
	"github.com/fieldcast/fieldcast/home-server/internal/mesh"
	"github.com/fieldcast/fieldcast/home-server/internal/peers"
	"github.com/fieldcast/fieldcast/home-server/internal/scrub"
	"github.com/fieldcast/fieldcast/home-server/internal/site"
	"github.com/fieldcast/fieldcast/home-server/internal/space"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/clients"
	"github.com/fieldcast/fieldcast/protocol"
)

// parts are those of a running server.
type parts struct {
	*peers.Gate
	sites    *site.Server
	garbage  collector.Collector
	scrubber *scrub.Scrubber
}

func assemble(config Config, s stores, limits *clients.Limits, addresses site.Addresses, peerURLs []string, nodeURL string) (p parts, err error) {
	cat, log := s.catalog, config.Log
	dialer := channel.Dialer{Network: config.Network, Random: config.Random, Identity: cat.Identity}
	p.garbage = collector.Collector{Catalog: cat, Blobs: s.blobs, Dir: config.Data, Keep: config.Keep, Log: log}
	p.scrubber = scrub.New(scrub.Config{Catalog: cat, Blobs: s.blobs, Remote: s.database != nil, Log: log})
	s.blobs.Watch(p.scrubber.Suspect)
	p.Gate = &peers.Gate{Catalog: cat, Directory: directory.New(log), Archive: &archive.Archive{Catalog: cat, Blobs: s.blobs, Limits: limits},
		Ingest: ingest.New(cat, s.blobs, space.New(p.garbage), ingest.Ceilings{PerAgent: config.MaxAgentConnections, Overall: config.MaxConnections}, limits, log),
		Limits: limits, Addresses: addresses, Random: config.Random, Log: log}
	if s.database != nil {
		p.Node = cluster.New(cluster.Config{Server: s.database, Catalog: cat, Pieces: s.pieces, Agents: p.Ingest, Directory: p.Directory, URL: nodeURL, Dialer: dialer, Log: log})
	}
	var own protocol.Mirror
	if cat.IsMirror() {
		// Of a host's several addresses the last is loopback, which would lead others to themselves.
		if own, err = mesh.Declare(cat, peerURLs[:max(len(peerURLs)-1, 1)], config.Sites); err != nil {
			return p, err
		}
	}
	found := &agents{own: p.Ingest, node: p.Node}
	p.Mesh, err = mesh.New(mesh.Config{Catalog: cat, Blobs: s.blobs, Ingest: p.Ingest, Agents: found, Dialer: dialer, Own: own, Home: s.home, Enter: p.Enter, Token: p.Token, Log: log})
	if found.mesh = p.Mesh; err != nil {
		return p, err
	}
	p.sites, err = site.New(site.Config{Catalog: cat, Blobs: s.blobs, Agents: found, Mesh: p.Mesh, Node: p.Node, Directory: p.Directory, Limits: limits, Addresses: addresses, Log: log})
	cat.Watch(catalog.Watcher{Paths: p.Mesh.Changed, Mirrors: p.Mesh.Reload, Damaged: func(site protocol.Site) {
		p.sites.Forget()
		p.Ingest.Renew(site)
	}})
	return p, err
}

// start returns once a node of a cluster has caught up with the others.
func (p parts) start(ctx context.Context, group *errgroup.Group) {
	if p.Node != nil {
		caughtUp := make(chan struct{})
		group.Go(func() error { p.Node.Run(ctx, func() { close(caughtUp) }); return nil })
		select {
		case <-caughtUp:
		case <-ctx.Done():
		}
	}
	for _, work := range []func(context.Context){p.doChores, p.garbage.Run, p.scrubber.Run, p.Mesh.Run} {
		group.Go(func() error { work(ctx); return nil })
	}
}

func (p parts) close() {
	p.sites.Close()
	p.Directory.Close()
}
