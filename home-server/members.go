package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/protocol"
)

type listCommand struct {
	common
	JSON bool `help:"Print JSON."`
}

// countedMember is a row of the list.
type countedMember struct {
	catalog.Member
	// Lost counts the files that were damaged here, or that the agent can no longer send.
	Lost int `json:"lost"`
	// Withdrawn counts the files of a site that are not served, since a barred device had withdrawn them.
	Withdrawn int `json:"withdrawn"`
	// Owed counts those that this mirror has and home may lack.
	Owed int `json:"owed"`
}

// countedMembers returns all that have joined, with the counts of each site.
func (c common) countedMembers(cat *catalog.Catalog) ([]countedMember, error) {
	members, err := c.members(cat)
	if err != nil {
		return nil, err
	}
	owed, err := cat.OwedCounts()
	if err != nil {
		return nil, err
	}
	counted := make([]countedMember, len(members))
	for i, m := range members {
		counted[i].Member = m
		if m.Role != protocol.RoleSite {
			continue
		}
		withdrawn, err := cat.Withdrawn(protocol.Site(m.Name))
		if err != nil {
			return nil, err
		}
		lost, err := cat.Lost(protocol.Site(m.Name))
		if err != nil {
			return nil, err
		}
		counted[i].Lost = len(lost)
		counted[i].Withdrawn = len(withdrawn)
		counted[i].Owed = owed[protocol.Site(m.Name)]
	}
	return counted, nil
}

func (c *listCommand) Run() error {
	return c.use(func(cat *catalog.Catalog) error {
		members, err := c.countedMembers(cat)
		if err != nil {
			return err
		}
		if c.JSON {
			return cli.PrintJSON(members)
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "Name\tRole\tState\tFiles\tStored\tQuota\tKey")
		for _, m := range members {
			storage := "\t\t"
			if m.Camera {
				m.Role = roleCamera
			} else if m.Role == protocol.RoleSite {
				storage = fmt.Sprintf("%d\t%s\t%s", m.Files, humanize.Bytes(uint64(m.Used)), cli.Size(m.Quota))
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%x\n", m.Name, m.Role, state(cat, m), storage, m.Key[:4])
		}
		return table.Flush()
	})
}

func state(cat *catalog.Catalog, m countedMember) string {
	var words []string
	if m.Down {
		words = append(words, "taken down")
	} else if m.Held && cat.IsMirror() {
		words = append(words, "no longer carried")
	} else if m.Held {
		words = append(words, "held")
	}
	switch {
	case m.Revoked:
		words = append(words, "revoked")
	case m.Online:
		words = append(words, "online")
	case m.Camera:
		words = append(words, "has a link")
	case m.Seen == 0:
		words = append(words, "joined")
	default:
		words = append(words, "seen "+humanize.Time(time.Unix(m.Seen, 0)))
	}
	if m.Role == protocol.RoleMirror && !m.Online && !m.Revoked {
		words = append(words, "no direct link")
	}
	if m.Trusted {
		words = append(words, "trusted with private files")
	}
	if m.Faults > 0 {
		words = append(words, english.Plural(int(m.Faults), "fault", ""))
	}
	if m.Lost > 0 {
		words = append(words, english.Plural(m.Lost, "file", "")+" lost")
	}
	if m.Withdrawn > 0 {
		words = append(words, english.Plural(m.Withdrawn, "file", "")+" withdrawn")
	}
	if m.Owed > 0 {
		words = append(words, english.Plural(m.Owed, "file", "")+" owed to home")
	}
	return strings.Join(words, ", ")
}

type quotaCommand struct {
	common
	Site protocol.Site `arg:"" help:"The site."`
	Size quota         `arg:"" help:"Such as 20GB; none; or default, for that of 'serve --quota'."`
}

// quota has no bytes for the server's default.
type quota struct{ bytes *int64 }

func (q *quota) UnmarshalText(text []byte) error {
	if q.bytes = nil; string(text) == "default" {
		return nil
	}
	q.bytes = new(int64)
	return (*cli.Size)(q.bytes).UnmarshalText(text)
}

func (c *quotaCommand) Run() error {
	return c.use(func(cat *catalog.Catalog) error {
		worded := "the default"
		if c.Size.bytes != nil {
			worded = cli.Size(*c.Size.bytes).String()
		}
		if err := cat.SetQuota(c.Site, c.Size.bytes, worded); err != nil {
			return err
		}
		usage, err := cat.Usage(c.Site)
		if err == nil {
			_, err = fmt.Printf("%s stores %s. Its quota is %s.\n", c.Site, humanize.Bytes(uint64(usage.Used)), cli.Size(usage.Quota))
		}
		return err
	})
}

type revokeCommand struct {
	common
	Name protocol.Name `arg:"" help:"Name of the site, the neighbor, the mirror or the camera."`
	Role protocol.Role `default:"site" enum:"site,neighbor,mirror,camera" help:"Which of them it is: ${enum}."`
}

func (c *revokeCommand) Run() error {
	return c.rule(func(cat *catalog.Catalog) error {
		role := c.Role
		if role == roleCamera {
			role = protocol.RoleSite
		}
		keys, invites, err := cat.Revoke(role, c.Name)
		if err != nil {
			return err
		}
		if keys+invites == 0 {
			return fmt.Errorf("no %s has joined or is invited as %s: `home-server list` shows each name's --role", c.Role, c.Name)
		}
		_, err = fmt.Printf("Revoked %s and %s of %s. A new invite admits another device.\n",
			english.Plural(int(keys), "key", ""), english.Plural(int(invites), "unused invite", ""), c.Name)
		mirrors, failure := cat.Mirrors()
		if c.Role == protocol.RoleSite && slices.ContainsFunc(mirrors, func(m protocol.Mirror) bool { return m.Carries(protocol.Site(c.Name)) }) {
			fmt.Fprintf(os.Stderr, "Warning: new files and edits that have reached only a mirror are void. Files that the device deleted or made private there "+
				"stay withdrawn, and home keeps them: `home-server status %[1]s` names them once that mirror is heard, and `home-server republish %[1]s` serves them again.\n", c.Name)
		}
		return errors.Join(err, failure)
	})
}

type takedownCommand struct {
	common
	Site protocol.Site `arg:"" help:"The site."`
	Undo bool          `help:"Serve it again."`
}

func (c *takedownCommand) Run() error {
	return c.rule(func(cat *catalog.Catalog) error {
		if err := cat.TakeDown(c.Site, !c.Undo); err != nil {
			return err
		}
		standing, err := cat.Standing(c.Site)
		if err != nil {
			return err
		}
		said := "%s is taken down. Its files stay on disk, and --undo serves them again.\n"
		if c.Undo && standing.Held {
			said = "%s is no longer taken down, but stays held after a restore: `home-server release %[1]s` serves it.\n"
		} else if c.Undo {
			said = "%s is served again.\n"
		}
		_, err = fmt.Printf(said, c.Site)
		return err
	})
}
