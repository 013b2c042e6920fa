package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/protocol"
)

type statusCommand struct {
	common
	Site protocol.Name `arg:"" help:"The site."`
	JSON bool          `help:"Print JSON."`
}

func (c *statusCommand) Run() error {
	return c.use(func(cat *catalog.Catalog) error {
		members, err := c.countedMembers(cat)
		i := slices.IndexFunc(members, func(m countedMember) bool { return m.Role == protocol.RoleSite && m.Name == c.Site })
		if i < 0 {
			return cmp.Or(err, fmt.Errorf("no site has joined as %s: see `home-server list`", c.Site))
		}
		said, heard, err := cat.Condition(c.Site)
		if err != nil {
			return err
		}
		withdrawn, err := cat.Withdrawn(protocol.Site(c.Site))
		if err != nil {
			return err
		}
		files, err := cat.Lost(protocol.Site(c.Site))
		if err != nil {
			return err
		}
		lost := []protocol.Path{}
		for _, file := range files {
			lost = append(lost, file.Path)
		}
		if c.JSON {
			return cli.PrintJSON(map[string]any{"online": members[i].Online, "seen": members[i].Seen, "heard": heard, "agent": said,
				"withdrawn": append([]protocol.Path{}, withdrawn...), "lost": lost})
		}
		row := func(label, text string) { fmt.Printf("%-10s%s\n", label, cli.Printable(text)) }
		row("State", state(cat, members[i]))
		for _, path := range lost {
			row("Lost", string(path))
		}
		if len(lost) > 0 {
			row("", "Readers cannot get these: "+lostRemedy+".")
		}
		for _, path := range withdrawn {
			row("Withdrawn", string(path))
		}
		if len(withdrawn) > 0 {
			row("", fmt.Sprintf("A device that is now revoked or replaced had deleted these or made them private. At home, `home-server republish %s [PATH...]` serves them again.", c.Site))
		}
		if heard == 0 {
			row("Report", "none yet")
			return nil
		}
		row("Report", humanize.Time(time.Unix(heard, 0))+", from version "+said.Version)
		row("Pending", english.Plural(int(said.PendingFiles), "file", "")+", "+humanize.Bytes(uint64(said.PendingBytes)))
		row("Disk", humanize.Bytes(uint64(said.FreeBytes))+" free")
		for _, name := range said.Live {
			row("Live", string(name))
		}
		for _, fault := range said.Faults {
			row("Fault", fault)
		}
		return nil
	})
}
