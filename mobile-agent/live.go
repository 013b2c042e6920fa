package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/redact"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/local"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/source"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
	"github.com/fieldcast/fieldcast/protocol"
)

// airing holds the flags of the commands that go live.
type airing struct {
	common
	Private bool `xor:"audience" help:"Only for those with a link from 'share --live NAME'. The name stays private afterwards."`
	Public  bool `xor:"audience" help:"For anyone, even if the name was private before."`
}

// address is the agent's, for a source of this name. record is nil if no flag speaks of that.
func (c airing) address(agent local.Agent, route string, name protocol.Name, record *bool) string {
	query := url.Values{}
	for flag, set := range map[string]bool{"private": c.Private, "public": c.Public, "record": record != nil && *record, "anew": record != nil} {
		if set {
			query.Set(flag, "")
		}
	}
	return agent.URL + route + string(name) + "?" + query.Encode()
}

type liveCommand struct {
	airing
	Name    protocol.Name `arg:"" help:"Name of the stream: a-z, 0-9 and hyphens."`
	Input   string        `required:"" placeholder:"SOURCE" help:"camera, camera:DEVICE, a file or a URL."`
	Bitrate cli.Rate      `placeholder:"RATE" help:"The stream's greatest size on the wire; by default, 700kbit/s."`
	Loop    bool          `help:"Play a file over and over."`
	Copy    bool          `help:"Pass the input's H.264 through as it is, at its own bitrate."`
	Record  *bool         `negatable:"" help:"Also write it into the published folder, under recordings/."`
}

func (c *liveCommand) Validate() error {
	if c.Copy && c.Bitrate != 0 {
		return errors.New("--copy keeps the input's own bitrate: leave out --bitrate, or --copy")
	}
	return nil
}

func (c *liveCommand) Run(ctx context.Context, log *slog.Logger) error {
	c.Input = redact.Conceal(c.Input)
	if err := source.Check(c.Input); err != nil {
		return err
	}
	before, _ := c.status(ctx) // goLive names whatever is wrong with the state.
	defer c.tellOfRecordings(context.WithoutCancel(ctx), before.UnsentRecordings)
	return c.goLive(ctx, protocol.KindStream, c.Name, func(ctx context.Context, agent local.Agent) error {
		return source.Stream(ctx, source.StreamConfig{WHIP: c.address(agent, "/whip/", c.Name, c.Record), Token: agent.Token,
			Settings: source.Settings{Input: c.Input, Bitrate: int64(c.Bitrate), Loop: c.Loop, Copy: &c.Copy}, Log: log})
	})
}

// tellOfRecordings says which recordings only this computer has, if they are no longer as before.
func (c *liveCommand) tellOfRecordings(ctx context.Context, before status.Pending) {
	s, unknown := c.status(ctx)
	if unknown == nil && s.UnsentRecordings != before && s.UnsentRecordings.Files > 0 {
		fmt.Printf("Recordings: only this computer has %s; %s.\n", s.UnsentRecordings, status.SendRecordings)
	}
}

type feedCommand struct {
	airing
	Name protocol.Name `arg:"" help:"Name of the feed: a-z, 0-9 and hyphens."`
}

func (c *feedCommand) Run(ctx context.Context) error {
	return c.goLive(ctx, protocol.KindFeed, c.Name, func(ctx context.Context, agent local.Agent) error {
		return source.Feed(ctx, c.address(agent, "/feed/", c.Name, nil), agent.Token, os.Stdin)
	})
}

// goLive prints the audience's addresses, and runs send with an agent.
func (c airing) goLive(ctx context.Context, kind protocol.Kind, name protocol.Name, send func(context.Context, local.Agent) error) error {
	if _, err := state.Member(c.State); err != nil {
		return err
	}
	return local.Use(ctx, c.State, os.Stderr, func(ctx context.Context, agent local.Agent) error {
		if s, err := agent.Status(ctx); err == nil { // If the agent is gone, send says so.
			c.printAddresses(s, kind, name)
		}
		return send(ctx, agent)
	})
}

func (c airing) printAddresses(s status.Status, kind protocol.Kind, name protocol.Name) {
	if c.Private || !c.Public && slices.Contains(s.PrivateNames, name) {
		fmt.Printf("Private. For a link, run: mobile-agent share --live %s\n", name)
		return
	}
	address := func(route string) string {
		return cli.Printable(fmt.Sprintf("%s/_/%s/%s/%s", s.HomeURL, route, s.Site, name))
	}
	fmt.Println("Watch", address("watch"))
	if kind == protocol.KindFeed {
		fmt.Println("Read ", address("feed"))
	}
}
