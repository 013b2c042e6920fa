// Package neighbor wires up a neighbor server, which relays live streams and
// feeds from agents to their viewers.
package neighbor

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/clients"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/metrics"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/neighbor-server/internal/relay"
	"github.com/fieldcast/fieldcast/protocol"
)

type server struct {
	Config
	plain, secure net.Listener
	// port is nil without RTCListen.
	port             *rtc.Port
	relay            *relay.Relay
	scraped          metrics.Port
	joined, withHome atomic.Bool
}

// Run serves until ctx ends, and then returns nil. It fails on bad input and when
// home refuses the neighbor, but never because home cannot be reached.
func Run(ctx context.Context, config Config) error {
	public, err := config.complete()
	if err != nil {
		return err
	}
	ice, err := relay.ParseICEServers(config.ICEServers, config.TURNSecret)
	if err != nil {
		return err
	}
	limits, err := clients.Flags{TrustedProxy: config.TrustedProxies, Crowd: config.Crowd}.Limits(config.Log)
	if err != nil {
		return err
	}
	invite, err := parseInvite(config.Join)
	if err != nil {
		return err
	}
	unlock, err := format().Lock(config.Data)
	if err != nil {
		return err
	}
	defer unlock()
	// The ports come before the join, so that one in use does not cost the invite.
	s := &server{Config: config}
	defer s.unbind()
	if err := s.bind(public); err != nil {
		return err
	}
	s.relay = relay.New(relay.Config{Port: s.port, MaxViewers: s.MaxViewers, ICE: ice, Limits: limits, Dir: s.Data, Log: s.Log})
	defer s.relay.Close()
	if err := s.run(ctx, invite); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *server) bind(public rtc.Public) (err error) {
	if s.plain, err = serve.Listen(s.Network, s.Listen, "--listen"); err != nil {
		return err
	}
	if s.scraped, err = metrics.Listen(s.Network, s.MetricsListen); err != nil {
		return err
	}
	if s.secure, err = serve.Listen(s.Network, s.TLSListen, "--tls-listen"); err != nil || s.RTCListen == "" {
		return err
	}
	if s.port, err = rtc.Listen(s.RTCListen, public); err != nil {
		return serve.ListenError(err, s.RTCListen, "--rtc-listen")
	}
	return nil
}

func (s *server) unbind() {
	for _, listener := range []net.Listener{s.plain, s.secure} {
		if listener != nil {
			_ = listener.Close()
		}
	}
	if s.scraped.Close(); s.port != nil {
		s.port.Close()
	}
}

func (s *server) run(ctx context.Context, invite *protocol.Invite) error {
	// What can be refused at once is, before anything is logged.
	identity, joined, err := s.join(ctx, invite)
	if err != nil {
		return err
	}
	secure, err := channel.ServerTLS(identity.Identity(), s.Data, s.TLSCert, s.TLSKey)
	if err != nil {
		return err
	}
	s.joined.Store(joined)
	media := "off"
	if s.port != nil {
		media = s.port.Addr().String()
	}
	s.Log.Info("listening", "http", s.plain.Addr().String(), "tls", s.secure.Addr().String(), "rtc", media, "metrics", s.scraped)

	limits := s.relay.Limits
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serve.HTTP(ctx, limits.Listener(s.plain), limits.Handler(s.routes()), s.Log) })
	group.Go(func() error { return s.scraped.Serve(ctx, s.figures, s.Log) })
	group.Go(func() error {
		if !joined {
			if identity, err = member.KeepJoining(ctx, s.Data, *invite, protocol.RoleNeighbor, s.Network, s.Random, s.Log); err != nil {
				return err
			}
			// The join may have replaced a key that was revoked.
			if secure, err = channel.ServerTLS(identity.Identity(), s.Data, s.TLSCert, s.TLSKey); err != nil {
				return err
			}
			s.joined.Store(true)
		}
		if err := s.relay.Join(identity.Dialer(s.Network, s.Random), identity.Grant, identity.Home.Key); err != nil {
			return err
		}
		channel.FollowRenewals(secure, s.TLSCert, s.TLSKey, s.Log)
		group.Go(func() error {
			return serve.HTTP(ctx, tls.NewListener(limits.Listener(s.secure), secure), limits.Handler(s.peerRoutes(identity)), s.Log)
		})
		return s.stayWithHome(ctx, identity)
	})
	return group.Wait()
}
