package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/agent"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/governor"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/host"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/progress"
)

type publishCommand struct {
	common
	Folder string `arg:"" help:"The folder to publish."`
	// A chat program may have broken the invite into words.
	Rest             []string     `arg:"" optional:"" hidden:""`
	Join             string       `placeholder:"INVITE" help:"Redeem this invite first, waiting for home if need be."`
	DryRun           bool         `help:"List what would become public, and send nothing."`
	Yes              bool         `help:"Do not ask on a terminal before a folder is first published."`
	Rules            string       `placeholder:"FILE" help:"Read the rules from this file, in place of .fieldcast.toml in the folder. It is remembered."`
	Listed           bool         `help:"Have home name the site on its root page, and let search engines index it."`
	QR               bool         `name:"qr" help:"Print the QR code even if the output is no terminal."`
	RequireToken     bool         `help:"Ask for the console's token even from your own account on this computer."`
	Once             bool         `help:"Exit when home has everything."`
	Timeout          cli.Duration `placeholder:"D" help:"With --once: give up after this long, such as 10m."`
	Listen           string       `default:"127.0.0.1:7070" help:"Address of the console, and of WHIP for local encoders."`
	LAN              string       `name:"lan" placeholder:"ADDRESS" help:"Also serve what is public to the local network, as at :7071."`
	RecordLimit      limit        `placeholder:"SIZE" help:"Most that recordings take of the disk; the oldest give way. It is remembered, and at first 2GB."`
	Mode             string       `default:"push" enum:"push,pull" help:"Send a file when it changes (push), or when a reader asks (pull)."`
	Order            string       `default:"au-per-byte" enum:"au-per-byte,au,fifo" help:"What goes first: ${enum}."`
	Governor         string       `default:"paced" enum:"paced,connections,off" help:"How uploads make room for live: ${enum}."`
	LiveRate         cli.Rate     `placeholder:"RATE" help:"Throughput that live requires, such as 250KB/s; by default, what its sources produce."`
	MaxRate          cli.Rate     `placeholder:"RATE" help:"Cap on uploads, such as 100KB/s, whether or not anything is live."`
	Budget           amount       `placeholder:"AMOUNT" help:"Most bytes both ways, live included, such as 500MB/day or 5GB/month. It is remembered until it is given as none."`
	LiveShare        string       `placeholder:"PERCENT" help:"Most of the budget that live may use before video stops. It is remembered, and at first 50%."`
	PullLimit        string       `placeholder:"AMOUNT" help:"Most that readers can have sent on demand, or none. It is remembered, and at first 1GB/day."`
	MaxConnections   int          `placeholder:"N" help:"Most connections for uploads; by default, what home allows."`
	Connections      int          `placeholder:"N" help:"Fix the number of connections for uploads."`
	ConfirmDeletions bool         `help:"Let the deletions that are held, or found at the start, go ahead."`
}

// limit is 0 only if it was not given.
type limit int64

func (l *limit) UnmarshalText(text []byte) error {
	err := (*cli.Size)(l).UnmarshalText(text)
	*l = cmp.Or(*l, math.MaxInt64)
	return err
}

// amount refuses to be empty, so that an unset variable in a script does not pass for a budget.
type amount string

func (a *amount) UnmarshalText(text []byte) error {
	*a = amount(text)
	return new(budget.Allowance).UnmarshalText(text)
}

func (c *publishCommand) Validate() error {
	if len(c.Rest) > 0 && c.Join == "" {
		return fmt.Errorf("unexpected argument %s: give one folder, in quotes if its name has a space", c.Rest[0])
	}
	options := host.Options{LAN: c.LAN, RecordLimit: int64(c.RecordLimit), Once: c.Once, Timeout: time.Duration(c.Timeout), Governor: governor.Settings{Fixed: c.Connections, Max: c.MaxConnections, MaxRate: int64(c.MaxRate)}}
	_, err := budget.Parse(string(c.Budget), c.LiveShare, c.PullLimit)
	return cmp.Or(err, options.Complete())
}

func (c *publishCommand) Run(ctx context.Context, log *slog.Logger, flags *cli.Common) error {
	if c.Folder == "" {
		return errors.New("the folder's name is empty: name the folder to publish")
	}
	if c.DryRun {
		return c.dryRun(ctx)
	}
	return asService(ctx, func(ctx context.Context) error { return c.publish(ctx, log, flags) })
}

func (c *publishCommand) publish(ctx context.Context, log *slog.Logger, flags *cli.Common) error {
	first, err := c.surveyFirstPublish(ctx)
	if err == nil && first != nil && cli.IsInteractive() {
		err = c.askFirstPublish(ctx, first)
	}
	if err != nil || ctx.Err() != nil {
		return err
	}
	display := progress.Lines(log)
	if cli.IsTerminal(os.Stderr) && flags.LogFormat == "text" {
		display = progress.Bars(os.Stderr)
	}
	var watching sync.WaitGroup
	running, stopped := context.WithCancel(ctx)
	var began atomic.Bool
	err = agent.Run(ctx, agent.Config{State: c.State, Join: strings.Join(append([]string{c.Join}, c.Rest...), " "), Folder: c.Folder, Rules: c.Rules,
		Listen: c.Listen, LAN: c.LAN, RecordLimit: int64(c.RecordLimit),
		Mode: c.Mode, Order: c.Order, Governor: c.Governor, LiveRate: int64(c.LiveRate), MaxRate: int64(c.MaxRate),
		Budget: string(c.Budget), LiveShare: c.LiveShare, PullLimit: c.PullLimit, MaxConnections: c.MaxConnections, Connections: c.Connections,
		ConfirmDeletions: c.ConfirmDeletions, Once: c.Once, Timeout: time.Duration(c.Timeout), Listed: c.Listed, RequireToken: c.RequireToken, Log: display.Log(),
		Ready: func(console, site string) {
			if !began.Swap(true) {
				if first != nil && !cli.IsInteractive() {
					logFirstPublish(log, first)
				}
				c.greet(console, site)
				watching.Go(func() {
					if c.LAN != "" {
						s, _ := c.status(running) // The log has it too.
						fmt.Printf("Nearby   %s\n", s.LANURL)
					}
					progress.Follow(running, display, c.status)
				})
			}
		}})
	stopped()
	watching.Wait()
	display.Close()
	if err != nil || !began.Load() {
		return err
	}
	if s, unknown := c.status(context.WithoutCancel(ctx)); unknown == nil && (ctx.Err() != nil || c.Once) {
		display.Farewell(s, ctx.Err() != nil)
	}
	return nil
}

func (c *publishCommand) greet(console, site string) {
	if c.QR || cli.IsTerminal(os.Stdout) && !c.Once {
		cli.PrintQR(os.Stdout, site)
	}
	if fmt.Printf("Site     %s\n", cli.Printable(site)); !c.Once {
		fmt.Printf("Console  %s\n", console)
	}
}

// backgroundCommand is what local.BackgroundCommand names.
type backgroundCommand struct{ common }

func (c *backgroundCommand) Run(ctx context.Context, log *slog.Logger) error {
	return agent.Run(ctx, agent.Config{State: c.State, Listen: "127.0.0.1:0", Log: log})
}
