package main

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fieldcast/fieldcast/home-server/home"
	"github.com/fieldcast/fieldcast/mobile-agent/agent"
	"github.com/fieldcast/fieldcast/neighbor-server/neighbor"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	siteName = "demo"
	clipName = "clip"
	freePort = "127.0.0.1:0"
)

// addresses are where a browser finds the running demo.
type addresses struct{ site, player, console string }

// system starts the three programs, each once the one before it is ready.
type system struct {
	state string
	log   *slog.Logger
	parts *errgroup.Group
}

// runSystem runs the three programs and the clip until ctx ends or one of them
// fails. It calls ready once the site is served and the clip can be watched.
func runSystem(ctx context.Context, state, folder string, log *slog.Logger, ready func(addresses)) error {
	parts, running := errgroup.WithContext(ctx)
	parts.Go(func() error { return system{state, log, parts}.start(running, folder, ready) })
	if err := parts.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s system) start(ctx context.Context, folder string, ready func(addresses)) error {
	homeURL, invite, err := s.startHome(ctx)
	if err != nil {
		return err
	}
	if err := s.startNeighbor(ctx, invite); err != nil {
		return err
	}
	at, err := s.startAgent(ctx, invite, folder)
	if err != nil {
		return err
	}
	agentURL := strings.TrimSuffix(at.console, "/")
	s.parts.Go(func() error { return publishClip(ctx, agentURL+"/whip/"+clipName) })

	if err := awaitStream(ctx, fmt.Sprintf("%s/_/whep/%s/%s", homeURL, siteName, clipName)); err != nil {
		return err
	}
	if err := awaitSite(ctx, agentURL+"/api/status"); err != nil {
		return err
	}
	at.player = fmt.Sprintf("%s/_/watch/%s/%s", homeURL, siteName, clipName)
	ready(at)
	return nil
}

type inviter = func(protocol.Name, protocol.Role) (protocol.Invite, error)

func (s system) startHome(ctx context.Context) (url string, invite inviter, err error) {
	type started struct {
		url    string
		invite inviter
	}
	got, err := launch(ctx, s.parts, func(ready func(started)) error {
		return home.Run(ctx, home.Config{
			Data: filepath.Join(s.state, "home"), Listen: freePort, TLSListen: freePort, Log: s.log,
			Ready: func(url string, invite inviter) { ready(started{url, invite}) },
		})
	})
	return got.url, got.invite, err
}

func (s system) startNeighbor(ctx context.Context, invite inviter) error {
	join, err := invite("neighbor", protocol.RoleNeighbor)
	if err != nil {
		return err
	}
	_, err = launch(ctx, s.parts, func(ready func(string)) error {
		return neighbor.Run(ctx, neighbor.Config{
			Data: filepath.Join(s.state, "neighbor"), Join: join.String(),
			Listen: freePort, TLSListen: freePort, RTCListen: freePort, Log: s.log, Ready: ready,
		})
	})
	return err
}

func (s system) startAgent(ctx context.Context, invite inviter, folder string) (addresses, error) {
	join, err := invite(siteName, protocol.RoleSite)
	if err != nil {
		return addresses{}, err
	}
	return launch(ctx, s.parts, func(ready func(addresses)) error {
		return agent.Run(ctx, agent.Config{
			State: filepath.Join(s.state, "agent"), Join: join.String(), Folder: folder, Listen: freePort, Log: s.log,
			Ready: func(console, site string) { ready(addresses{site: site, console: console}) },
		})
	})
}

// launch adds run to parts, and returns what run passes to ready.
func launch[T any](ctx context.Context, parts *errgroup.Group, run func(ready func(T)) error) (T, error) {
	ready := make(chan T, 1)
	parts.Go(func() error { return run(func(value T) { ready <- value }) })
	select {
	case value := <-ready:
		return value, nil
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
