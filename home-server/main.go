// Command home-server keeps the sites that agents publish and serves them to browsers.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/fieldcast/fieldcast/home-server/home"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/protocol"
)

func main() {
	var grammar struct {
		Serve  serveCommand  `cmd:"" help:"Serve the sites, and take updates from their agents."`
		Invite inviteCommand `cmd:"" help:"Print a one-use invite for a site's agent or a neighbor server."`
	}
	cli.Main("home-server", "Keeps the sites that Fieldcast agents publish, and serves them to browsers.", &grammar,
		kong.Vars{"data": catalog.Format.Default(), "lifetime": catalog.InviteLifetime.String()})
}

type serveCommand struct {
	Data                string `default:"${data}" placeholder:"DIR" help:"Directory of the catalog and the content (${default})."`
	Listen              string `default:":8080" help:"HTTP address, for browsers."`
	TLSListen           string `default:":8443" help:"HTTPS address, for peers and browsers."`
	PublicURL           string `placeholder:"URL" help:"Address that browsers are told; by default, from --listen."`
	PeerURL             string `placeholder:"URL" help:"Address that invites carry; by default, from --tls-listen."`
	SiteDomain          string `placeholder:"DOMAIN" help:"Also serve each site at SITE.DOMAIN."`
	TLSCert             string `placeholder:"FILE" and:"tls" help:"PEM certificate for browsers; by default, a self-signed one."`
	TLSKey              string `placeholder:"FILE" and:"tls" help:"PEM key of --tls-cert."`
	MaxConnections      int    `default:"256" help:"Most update connections of all agents together."`
	MaxAgentConnections int    `default:"16" help:"Most update connections of one agent."`
}

func (c *serveCommand) Validate() error {
	if c.MaxConnections < 1 || c.MaxAgentConnections < 1 {
		return errors.New("--max-connections and --max-agent-connections must be at least 1")
	}
	if strings.ContainsAny(c.SiteDomain, ":/* ") {
		return fmt.Errorf("--site-domain %q is not a bare domain: write it like sites.example.org", c.SiteDomain)
	}
	return cmp.Or(serve.CheckURL(c.PublicURL, "--public-url", "https", "http"), serve.CheckURL(c.PeerURL, "--peer-url", "https"))
}

func (c *serveCommand) Run(ctx context.Context, log *slog.Logger) error {
	return home.Run(ctx, home.Config{Data: c.Data, Listen: c.Listen, TLSListen: c.TLSListen,
		PublicURL: c.PublicURL, PeerURL: c.PeerURL, SiteDomain: c.SiteDomain, TLSCert: c.TLSCert, TLSKey: c.TLSKey,
		MaxConnections: c.MaxConnections, MaxAgentConnections: c.MaxAgentConnections, Log: log})
}

type inviteCommand struct {
	Name    protocol.Name `arg:"" help:"Name of the site or the neighbor: a-z, 0-9 and hyphens."`
	Role    protocol.Role `default:"site" enum:"site,neighbor" help:"What the invite admits: ${enum}."`
	Data    string        `default:"${data}" placeholder:"DIR" help:"Directory of the home server (${default})."`
	PeerURL string        `placeholder:"URL" help:"Address that the invite carries; by default, that of the last serve."`
	Expires time.Duration `default:"${lifetime}" help:"How long the invite can be used."`
}

func (c *inviteCommand) Validate() error {
	if c.Expires <= 0 {
		return errors.New("--expires must be a positive time, such as 24h")
	}
	return serve.CheckURL(c.PeerURL, "--peer-url", "https")
}

func (c *inviteCommand) Run() error {
	// Setting up a mistyped directory would yield an invite to a home that never runs.
	unknown := fmt.Errorf("no home server has run on %s: start `home-server serve` there first, or give --peer-url", c.Data)
	if c.PeerURL == "" && errors.Is(catalog.Format.Check(c.Data), fs.ErrNotExist) {
		return unknown
	}
	if err := catalog.Format.Prepare(c.Data); err != nil {
		return err
	}
	cat, err := catalog.Open(c.Data, rand.Reader)
	if err != nil {
		return err
	}
	defer cat.Close()
	urls := []string{strings.TrimRight(c.PeerURL, "/")}
	if c.PeerURL == "" {
		if urls, err = cat.PeerURLs(); err != nil || len(urls) == 0 {
			return cmp.Or(err, unknown)
		}
	}
	invite, err := cat.Invite(c.Name, c.Role, urls, c.Expires)
	if err != nil {
		return err
	}
	_, err = fmt.Println(invite)
	return err
}
