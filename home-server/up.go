package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fieldcast/fieldcast/home-server/home"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/companion"
	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/protocol"
)

type upCommand struct {
	Host           string        `arg:"" env:"FIELDCAST_HOST" help:"This server's domain, or its public IP address. A domain gets a certificate by ACME, which accepts the authority's terms."`
	Site           protocol.Name `default:"field" help:"Name of the first site."`
	NoInvite       bool          `help:"Print no invite, as for a service whose output is logged."`
	PublicIP       netip.Addr    `name:"public-ip" placeholder:"IP" help:"Address for media; by default, that of the host."`
	NeighborListen string        `default:":8444" placeholder:"ADDRESS" help:"The neighbor's HTTPS address, for agents (${default})."`
	RTCListen      string        `name:"rtc-listen" default:":8189" placeholder:"ADDRESS" help:"Its address for media: one port, UDP and TCP (${default})."`
	MaxViewers     int           `default:"500" help:"Most viewers of streams at one time."`
	serverFlags

	domain string
}

func (c *upCommand) Validate() error {
	c.Host = strings.Trim(strings.ToLower(c.Host), "[].")
	plain, secure := ":8080", ":8443"
	if ip, err := netip.ParseAddr(c.Host); err == nil {
		c.PublicIP = cmp.Or(c.PublicIP, ip)
	} else {
		c.domain, plain, secure = c.Host, ":80", ":443"
	}
	c.Listen, c.TLSListen = cmp.Or(c.Listen, plain), cmp.Or(c.TLSListen, secure)
	for _, address := range []string{c.Listen, c.TLSListen, c.NeighborListen, c.RTCListen} {
		if serve.Port(address) == 0 {
			return fmt.Errorf("%q names no port that others could be told: write it like :8443", address)
		}
	}
	if c.Database != "" {
		return errors.New("up runs one server on its own: start a cluster's nodes with `home-server serve`")
	}
	if c.PublicIP.IsUnspecified() {
		return fmt.Errorf("others cannot reach this server at %s: give its public address", c.PublicIP)
	}
	return c.check(c.domain)
}

func (c *upCommand) Run(ctx context.Context, log *slog.Logger, flags *cli.Common) error {
	if c.Host == "" {
		return errors.New("the host is empty: give this server's domain or its public IP address")
	}
	neighbor, err := c.neighbor(ctx, flags)
	if err != nil {
		return err
	}
	config := c.config(c.domain, log)
	if c.domain == "" {
		config.PublicURL = cmp.Or(c.PublicURL, serve.URL("http", c.Host, c.Listen))
		config.PeerURL = cmp.Or(c.PeerURL, serve.URL("https", c.Host, c.TLSListen))
	}
	group, ctx := errgroup.WithContext(ctx)
	config.Ready = func(public string, _ func(protocol.Name, protocol.Role) (protocol.Invite, error)) {
		group.Go(func() error { return c.keepNeighbor(ctx, neighbor, public) })
	}
	group.Go(func() error { return home.Run(ctx, config) })
	return group.Wait()
}

// neighborRoom is how many free bytes the neighbor needs to be invited and to join.
const neighborRoom = 1 << 20

// keepNeighbor runs the neighbor until ctx ends. On a full disk it waits, and home serves alone.
func (c *upCommand) keepNeighbor(ctx context.Context, neighbor companion.Neighbor, public string) error {
	isFull := func() bool {
		free, err := disk.OS{}.Free(c.Data)
		return err == nil && free < neighborRoom
	}
	for ; ctx.Err() == nil; backoff.Sleep(ctx, time.Second) {
		if isFull() {
			continue
		}
		err := c.rule(func(cat *catalog.Catalog) error {
			if err := c.warnIfNameIsTaken(cat); err != nil {
				return err
			}
			return neighbor.Keep(ctx, cat, c.within(), func() error { return c.greet(cat, public) })
		})
		if !database.IsFull(err) && !isFull() {
			return err
		}
	}
	return nil
}

func (c *upCommand) neighborData() string { return filepath.Join(c.Data, "neighbor") }

// warnIfNameIsTaken tells of another neighbor that has joined under the name which this one takes.
func (c *upCommand) warnIfNameIsTaken(cat *catalog.Catalog) error {
	members, err := cat.Members()
	own, _ := member.Load(c.neighborData()) // One that has yet to join has no key.
	for _, m := range members {
		if m.Role == protocol.RoleNeighbor && m.Name == companion.Name && !m.Revoked && m.Key != own.Grant.Key {
			fmt.Fprintf(os.Stderr, "Warning: a neighbor has joined as %s from another directory. `up` takes that name, which shuts it out. "+
				"If it is still in use, invite it under another name.\n", m.Name)
		}
	}
	return err
}

func (c *upCommand) neighbor(ctx context.Context, flags *cli.Common) (companion.Neighbor, error) {
	if !c.PublicIP.IsValid() {
		found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", c.domain)
		if err != nil {
			return companion.Neighbor{}, fmt.Errorf("%s has no address in DNS (%w): give it an A record that leads here, or give --public-ip", c.domain, err)
		}
		c.PublicIP = slices.MinFunc(found, func(a, b netip.Addr) int { return a.Unmap().Compare(b.Unmap()) }).Unmap() // IPv4 first.
	}
	return companion.Find("--tls-listen", c.NeighborListen, "--data", c.neighborData(), "--listen", "127.0.0.1:0", "--rtc-listen", c.RTCListen,
		"--public-ip", c.PublicIP.String(), "--peer-url", serve.URL("https", c.Host, c.NeighborListen),
		"--max-viewers", strconv.Itoa(c.MaxViewers), "--crowd", strconv.Itoa(c.Crowd), "--log-format", flags.LogFormat)
}

// within returns home's address on this host, which may be unable to reach its own public one.
func (c *upCommand) within() string {
	host, _, _ := net.SplitHostPort(c.TLSListen)
	if ip := net.ParseIP(host); host == "" || ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	return serve.URL("https", host, c.TLSListen)
}

func (c *upCommand) greet(cat *catalog.Catalog, public string) error {
	fmt.Printf("Fieldcast is up at %s\n\nOpen these ports:\n", public)
	for _, port := range [][3]string{{"TCP", c.Listen, "readers"}, {"TCP", c.TLSListen, "readers and agents"},
		{"TCP", c.NeighborListen, "agents that go live"}, {"UDP and TCP", c.RTCListen, "live media"}} {
		fmt.Printf("  %-18s %s\n", fmt.Sprint(port[0], " ", serve.Port(port[1])), port[2])
	}
	members, err := cat.Members()
	if err != nil || c.NoInvite || slices.ContainsFunc(members, func(m catalog.Member) bool { return m.Role == protocol.RoleSite }) {
		fmt.Printf("\nTo invite a site: home-server invite NAME --data %q\n", c.Data)
		return err
	}
	urls, err := cat.PeerURLs()
	if err != nil {
		return err
	}
	invite, err := cat.Invite(c.Site, protocol.RoleSite, false, urls, catalog.InviteLifetime)
	if err == nil {
		fmt.Printf("\nTo publish a folder as the site %s, run this in the field:\n  mobile-agent publish FOLDER --join %s\n", c.Site, invite)
		warnIfPrivate(urls)
	}
	return err
}
