// Package agent runs a mobile agent: it keeps a folder up to date at its home
// server, and sends streams and feeds to a neighbor server.
package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/internal/statedir"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/host"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/local"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Run publishes until ctx ends, and then returns nil; with Once, until home has
// everything. Nothing it starts outlives it.
func Run(ctx context.Context, config Config) error {
	config.fill()
	options, err := config.options()
	if err != nil {
		return err
	}
	invite, err := config.invite()
	if err != nil {
		return err
	}
	if config.Folder == "" {
		if err := run(ctx, config, invite, nil); !errors.Is(err, statedir.ErrLocked) {
			return err
		}
		return nil // Another agent has come first, and will do as well.
	}
	if _, err := folder.Open(config.Folder, config.State); err != nil {
		return err
	}
	if options.Folder, err = filepath.Abs(config.Folder); err != nil {
		return err
	}
	if config.Rules != "" {
		if options.Rules, err = filepath.Abs(config.Rules); err != nil {
			return err
		}
	}
	return local.Share(ctx, config.State, func(running local.Agent) error {
		if m, err := state.Member(config.State); invite != nil && err == nil && !m.Redeemed(*invite) {
			return fmt.Errorf("an agent is already running on %s with an earlier invite: stop it, or name another directory with --state", config.State)
		}
		if config.RequireToken {
			return fmt.Errorf("an agent is already running on %s without --require-token: stop its commands, and start this one first", config.State)
		}
		return running.Attach(ctx, local.Request{Publish: &options, Listen: config.Listen}, os.Stderr, config.ready)
	}, func() error {
		return whileDiskIsFull(ctx, config, func() error { return run(ctx, config, invite, &options) })
	})
}

// run is the agent of a state directory that has none.
func run(ctx context.Context, config Config, invite *protocol.Invite, options *host.Options) error {
	unlock, err := state.Format.Lock(config.State)
	if err != nil {
		return err
	}
	defer unlock()
	local.Erase(config.State)
	listener, err := serve.Listen(config.Network, config.Listen, "--listen")
	if err != nil {
		return err
	}
	defer listener.Close()
	began := time.Now()
	m, err := join(ctx, config, invite)
	if err != nil || m.Grant.Name == "" {
		return err
	}
	if options != nil && options.Timeout > 0 {
		options.Timeout = max(options.Timeout-time.Since(began), 1)
	}
	st, err := state.Open(config.State, m.Grant.Epoch)
	if err != nil {
		return err
	}
	defer st.Close()
	a, err := assemble(config, m, st)
	if err != nil {
		return err
	}
	return a.run(ctx, listener, options)
}

// join returns no member and no error if the user has given up waiting.
func join(ctx context.Context, config Config, invite *protocol.Invite) (member.Member, error) {
	if invite == nil {
		return state.Member(config.State)
	}
	if config.Timeout > 0 {
		var release context.CancelFunc
		ctx, release = context.WithTimeout(ctx, config.Timeout)
		defer release()
	}
	m, err := member.KeepJoining(ctx, config.State, *invite, protocol.RoleSite, config.Network, config.Random, config.Log)
	switch {
	case !member.Passing(err):
		return m, err
	case config.Once:
		return m, cli.Incomplete(fmt.Errorf("timed out or was interrupted before it could join (%w): run it again", err))
	}
	return member.Member{}, nil
}
