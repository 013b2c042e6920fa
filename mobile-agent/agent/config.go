package agent

import (
	"cmp"
	"crypto/rand"
	"io"
	"log/slog"
	"time"

	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/internal/priority"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/governor"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/host"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/local"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Config mirrors the flags of `mobile-agent publish`. Only State is required.
type Config struct {
	// State is the state directory. Join is an invite, needed only the first time.
	State, Join string
	// Folder is what to publish. Without one, the agent serves the commands that
	// use it, and ends with the last of them. If such an agent is running on State,
	// Run has that one publish the folder.
	Folder string
	// Rules, unless empty, is a rules file in place of the one in the folder.
	Rules       string
	Listen, LAN string
	// RecordLimit is in bytes; 0 means the last that was given, or else 2 GB.
	RecordLimit           int64
	Mode, Order, Governor string
	// LiveRate and MaxRate are in bytes a second.
	LiveRate, MaxRate int64
	// Budget, LiveShare and PullLimit are written as on the command line.
	Budget, LiveShare, PullLimit                 string
	MaxConnections, Connections                  int
	ConfirmDeletions, Once, Listed, RequireToken bool
	Timeout                                      time.Duration

	// Network and Random default to the host's.
	Network network.Network
	Random  io.Reader
	// Events, unless nil, replaces the system's notices of change. Each is a
	// slash-separated name within the folder, or "" for all of it.
	Events <-chan string
	// Log defaults to silence.
	Log *slog.Logger
	// Ready, if set, is called once the console listens.
	Ready func(consoleURL, siteURL string)
}

func (c *Config) fill() {
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:7070")
	c.Network = cmp.Or[network.Network](c.Network, network.OS{})
	c.Random = cmp.Or(c.Random, rand.Reader)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
}

func (c *Config) options() (host.Options, error) {
	limits, err := budget.Parse(c.Budget, c.LiveShare, c.PullLimit)
	options := host.Options{Folder: c.Folder, LAN: c.LAN, RecordLimit: c.RecordLimit, Limits: limits, Mode: c.Mode, Order: priority.Order(c.Order),
		ConfirmDeletions: c.ConfirmDeletions, Once: c.Once, Listed: c.Listed, Timeout: c.Timeout,
		Governor: governor.Settings{Kind: governor.Kind(c.Governor), LiveRate: c.LiveRate, MaxRate: c.MaxRate,
			Fixed: c.Connections, Max: c.MaxConnections}}
	err = cmp.Or(err, options.Complete())
	return options, err
}

// invite returns nil if none was given, and then checks that none is needed.
func (c *Config) invite() (*protocol.Invite, error) {
	if c.Join == "" {
		_, err := state.Member(c.State)
		return nil, err
	}
	invite, err := protocol.ParseInvite(c.Join)
	return &invite, err
}

func (c *Config) ready(at local.Addresses) {
	if c.Ready != nil {
		c.Ready(at.Console, at.Site)
	}
}
