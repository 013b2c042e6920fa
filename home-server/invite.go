package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/camera"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/upkeep"
	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/protocol"
)

type inviteCommand struct {
	common
	Name    protocol.Name `arg:"" help:"Name of the site, the neighbor, the mirror or the camera: a-z, 0-9 and hyphens."`
	Role    protocol.Role `default:"site" enum:"site,neighbor,mirror,camera" help:"What the invite admits: ${enum}."`
	Private bool          `help:"Trust the mirror with private files."`
	PeerURL string        `placeholder:"URL" help:"Address that the invite carries; by default, that of the last serve."`
	Expires cli.Duration  `default:"${lifetime}" help:"How long the invite, or a camera's link, can be used."`
}

func (c *inviteCommand) Validate() error {
	if c.Expires <= 0 {
		return errors.New("--expires must be a positive time, such as 24h")
	}
	if c.Private && c.Role != protocol.RoleMirror {
		return errors.New("--private is for a mirror: add --role mirror, or leave it out")
	}
	return serve.CheckURL(c.PeerURL, "--peer-url", "https")
}

func (c *inviteCommand) Run() error {
	err := c.rule(c.invite)
	if _, absent := errors.AsType[absentError](err); !absent {
		return err
	}
	// Setting up a mistyped directory would yield an invite to a home that never runs.
	if c.PeerURL == "" {
		return c.unknown()
	}
	if err := catalog.Format.Prepare(c.Data); err != nil {
		return err
	}
	cat, _, err := upkeep.Open(c.directory(), true, rand.Reader)
	if err != nil {
		return err
	}
	return errors.Join(c.invite(cat), cat.Close())
}

func (c *inviteCommand) unknown() error {
	return fmt.Errorf("no home server has run on %s: check --data or --database, start `home-server serve` or `up` there first, or give --peer-url", c.Data)
}

func (c *inviteCommand) invite(cat *catalog.Catalog) (err error) {
	urls := []string{strings.TrimRight(c.PeerURL, "/")}
	if c.PeerURL == "" {
		if urls, err = cat.PeerURLs(); err != nil || len(urls) == 0 {
			return cmp.Or(err, c.unknown())
		}
	}
	warning, err := c.replacementWarning(cat)
	if err != nil {
		return err
	}
	if err := explainSharedOrigin(cat, c.Name, c.Role); err != nil {
		return err
	}
	if c.Role == roleCamera {
		return c.camera(cat, urls, warning)
	}
	invite, err := cat.Invite(c.Name, c.Role, c.Private, urls, time.Duration(c.Expires))
	if err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, warning)
	warnIfPrivate(urls)
	_, err = fmt.Println(invite)
	return err
}

// roleCamera is a site whose device is a phone.
const roleCamera = "camera"

// camera keeps the QR code out of the result, which is one line.
func (c *inviteCommand) camera(cat *catalog.Catalog, urls []string, warning string) error {
	token, err := cat.InviteCamera(c.Name, time.Duration(c.Expires))
	if err != nil {
		return err
	}
	link := urls[0] + camera.Route + string(c.Name) + "#" + token
	cli.PrintQR(os.Stderr, link)
	fmt.Fprint(os.Stderr, warning)
	warnIfPrivate(urls[:1])
	fmt.Fprintf(os.Stderr, "Open this on the phone, where it shows the viewers' address. It holds until %s, or `home-server revoke %s`.\n",
		time.Now().Add(time.Duration(c.Expires)).Format("2 Jan 2006, 15:04 MST"), c.Name)
	_, err = fmt.Println(link)
	return err
}

// replacementWarning returns the lines that tell whom an invite shuts out, or none.
func (c *inviteCommand) replacementWarning(cat *catalog.Catalog) (string, error) {
	name, role := c.Name, c.Role
	members, err := c.members(cat)
	if err != nil {
		return "", err
	}
	joinsAs := role
	if role == roleCamera {
		joinsAs = protocol.RoleSite
	}
	i := slices.IndexFunc(members, func(m catalog.Member) bool { return m.Role == joinsAs && m.Name == name })
	if i < 0 {
		return "", nil
	}
	holder := members[i]
	var warning string
	switch {
	case holder.Revoked:
	case holder.Camera && role == roleCamera:
		warning = fmt.Sprintf("Warning: %s had a link already. That one is now void, which shuts out any phone that uses it.\n", name)
	case holder.Camera:
		warning = fmt.Sprintf("Warning: %s is a phone's. Using this invite will void its link, and shut that phone out.\n", name)
	default:
		standing := "has joined already"
		if holder.Online {
			standing = "is online"
		}
		warning = fmt.Sprintf("Warning: the %s %s %s. Using this invite will shut that device out. To add another, invite it under a name of its own.\n", role, name, standing)
	}
	if holder.Held {
		warning += fmt.Sprintf("%s is held after a restore. It stays so while it has public files that the new device lacks, or until `home-server release %[1]s`.\n", name)
	}
	return warning, nil
}

func warnIfPrivate(urls []string) {
	if !slices.ContainsFunc(urls, func(url string) bool { return !serve.Private(url) }) {
		fmt.Fprintf(os.Stderr, "Warning: this invite leads to %s, a private address, so it works only on this network. "+
			"For use from outside, give --peer-url https://PUBLIC_ADDRESS:PORT.\n", urls[0])
	}
}
