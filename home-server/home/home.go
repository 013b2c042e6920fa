// Package home runs a home server, a node of its cluster or a mirror: it keeps the sites that agents
// publish, and serves them to browsers whether or not the agents are there.
package home

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"

	"golang.org/x/sync/errgroup"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/certs"
	"github.com/fieldcast/fieldcast/home-server/internal/site"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/clients"
	"github.com/fieldcast/fieldcast/internal/metrics"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/protocol"
)

// Run serves until ctx ends, and then returns nil. Nothing it starts outlives it.
func Run(ctx context.Context, config Config) error {
	config.fill()
	room := &fullDisk{data: config.Data, log: config.Log}
	config.Log = room.logger()
	return room.refuse(listen(ctx, config, room))
}

// listen claims the directory and the ports, opens the stores, and serves.
func listen(ctx context.Context, config Config, room *fullDisk) error {
	limits, err := clients.Flags{TrustedProxy: config.TrustedProxies, Crowd: config.Crowd}.Limits(config.Log)
	if err = cmp.Or(err, config.check()); err != nil {
		return err
	}
	unlock, err := catalog.Format.Lock(config.Data)
	if err != nil {
		return err
	}
	defer unlock()
	plain, err := serve.Listen(config.Network, config.Listen, "--listen")
	if err != nil {
		return err
	}
	defer plain.Close()
	secure, err := serve.Listen(config.Network, config.TLSListen, "--tls-listen")
	if err != nil {
		return err
	}
	defer secure.Close()
	if config.Database == "" {
		reserve{config.Data, config.Log}.review()
	}
	s, err := open(ctx, config)
	if err == nil && s.catalog != nil {
		err = run(ctx, config, s, room, limits, limits.Listener(plain), limits.Listener(secure))
	}
	if s.catalog != nil {
		err = cmp.Or(err, s.catalog.Close())
	}
	return err
}

func run(ctx context.Context, config Config, s stores, room *fullDisk, limits *clients.Limits, plain, secure net.Listener) error {
	cat := s.catalog
	tlsConfig, err := channel.ServerTLS(cat.Identity, config.Data, config.TLSCert, config.TLSKey)
	if err != nil {
		return err
	}
	channel.FollowRenewals(tlsConfig, config.TLSCert, config.TLSKey, config.Log)
	scraped, err := metrics.Listen(config.Network, config.MetricsListen)
	if err != nil {
		return err
	}
	defer scraped.Close()
	config.underDomain(secure.Addr())
	addresses := site.Addresses{Public: serve.URLs(config.PublicURL, "http", plain.Addr())[0], Domain: config.SiteDomain}
	peerURLs := serve.URLs(config.PeerURL, "https", secure.Addr())
	if s.database != nil {
		compareWithCluster(cat, peerURLs[0], config.Log)
	}
	if err := room.tolerate(cat.Start(peerURLs, config.Quota)); err != nil {
		return err
	}
	if err := room.tolerate(s.pair.Mark()); err != nil {
		return err
	}
	p, err := assemble(config, s, limits, addresses, peerURLs, serve.URLs(config.NodeURL, "https", secure.Addr())[0])
	if err != nil {
		return err
	}
	defer p.close()
	handler := limits.Handler(p.routes())
	group, ctx := errgroup.WithContext(ctx)
	p.start(ctx, group)
	group.Go(func() error { return s.keep(ctx, room, config.Log) })
	inClear := handler
	if config.Domain != "" {
		manager := certificates(config, cat, plain, secure)
		manager.Serve(tlsConfig)
		inClear = manager.Redirect(addresses.Public, handler)
		group.Go(func() error { return manager.Run(ctx) })
	}
	group.Go(func() error { return serve.HTTP(ctx, plain, inClear, config.Log) })
	group.Go(func() error { return serve.HTTP(ctx, tls.NewListener(secure, tlsConfig), handler, config.Log) })
	group.Go(func() error { return scraped.Serve(ctx, p.figures(config.Storage, config.Data), config.Log) })
	config.Log.Info("listening", "http", plain.Addr(), "tls", secure.Addr(), "metrics", scraped, "public_url", addresses.Public, "peer_url", peerURLs[0])
	if config.Ready != nil {
		config.Ready(addresses.Public, func(name protocol.Name, role protocol.Role) (protocol.Invite, error) {
			return cat.Invite(name, role, false, peerURLs, catalog.InviteLifetime)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// A mark that lags behind is no fault, and the next start renews it.
	_ = s.pair.Mark()
	return nil
}

func certificates(config Config, cat *catalog.Catalog, plain, secure net.Listener) *certs.Manager {
	return certs.New(certs.Config{Domain: config.Domain, SiteDomain: config.SiteDomain, Directory: config.ACMEDirectory, Email: config.ACMEEmail,
		Dir: config.Data, Plain: serve.Port(plain.Addr().String()), Secure: serve.Port(secure.Addr().String()), Log: config.Log,
		Served: func(site protocol.Site) bool {
			standing, err := cat.Standing(site)
			return err == nil && standing.Joined && !standing.Down
		}})
}
