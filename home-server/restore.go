package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/home-server/internal/upkeep"
	"github.com/fieldcast/fieldcast/protocol"
)

type restoreCommand struct {
	contentFlags
	Dir     string `arg:"" optional:"" help:"The backup; none for a cluster, or with --in-place."`
	Hold    bool   `default:"true" negatable:"" help:"Serve no site until its agent has told what it has deleted or made private since. This is the default; --no-hold serves them at once."`
	InPlace bool   `help:"Go on with the catalog that is in --data, although it is older than the content there."`
}

func (c *restoreCommand) Validate() error {
	switch {
	case c.Database != "" && c.Dir != "":
		return errOwnTools
	case c.InPlace && c.Dir != "":
		return errors.New("--in-place takes the catalog that is in --data: leave out either it or the backup")
	case c.Database == "" && c.Dir == "" && !c.InPlace:
		return errors.New("name the backup's directory, or give --in-place")
	}
	return nil
}

func (c *restoreCommand) Run(ctx context.Context) error {
	restored, err := c.restore(ctx)
	if err != nil {
		return err
	}
	if restored.Aside != "" {
		fmt.Printf("The catalog that was here is now in %s.\n", restored.Aside)
	}
	for _, r := range restored.Rulings {
		fmt.Printf("Kept from after the backup: the %s %s %s.\n", r.Role, r.Name, describeRuling(r))
	}
	if c.Hold {
		fmt.Println("Each site is held until its agent connects. If that is gone, `home-server release SITE` serves the site as it was.")
	} else {
		fmt.Println("Until its agent connects, each site is served as it was, with any file that has since been deleted or made private.")
	}
	fmt.Println("Phones' links and unused invites are void. Before you start home, see that `home-server list` shows every revocation and takedown.")
	return conclude("Restored", restored.Tally, "all the rest is restored, and the agents will be asked for what is missing")
}

func describeRuling(r protocol.Ruling) string {
	switch {
	case r.Revoked && r.Down:
		return "is revoked and taken down"
	case r.Revoked:
		return "is revoked"
	case r.Down:
		return "is taken down"
	}
	return "is admitted from its latest device only"
}

func (c *restoreCommand) restore(ctx context.Context) (r upkeep.Restored, err error) {
	if c.Dir != "" {
		return upkeep.Restore(ctx, c.Dir, c.directory(), c.Hold)
	}
	err = c.mend(ctx, func(cat *catalog.Catalog, content upkeep.Content) error {
		unlock, err := c.excludeServers(cat)
		if err != nil {
			return err
		}
		defer unlock()
		if err := pairing.CheckOwner(cat, content); err != nil {
			return err
		}
		if r.Tally, err = c.check(ctx, cat, content); err != nil {
			return err
		}
		r.Rulings, err = upkeep.Resume(cat, content, "an earlier catalog", c.Hold, nil)
		return err
	})
	return r, err
}

// excludeServers fails if the catalog is being served, or is a mirror's.
func (c *restoreCommand) excludeServers(cat *catalog.Catalog) (unlock func(), err error) {
	if cat.IsMirror() {
		return nil, fmt.Errorf("%s holds a mirror, which is not restored: %s", c.Data, c.directory().Remedy(pairing.OlderCatalog))
	}
	if c.Database == "" {
		return catalog.Format.Lock(c.Data)
	}
	if serving, err := cat.Serving(); serving || err != nil {
		return nil, cmp.Or(err, errors.New("a node is running on this database: stop all of them first"))
	}
	return func() {}, nil
}

type releaseCommand struct {
	common
	Site protocol.Site `arg:"" help:"The site."`
}

func (c *releaseCommand) Run() error {
	return c.rule(func(cat *catalog.Catalog) error {
		members, err := cat.Members()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(members, func(m catalog.Member) bool {
			return m.Role == protocol.RoleSite && m.Name == protocol.Name(c.Site) && m.Held
		})
		if i < 0 {
			return fmt.Errorf("no site is held as %s: `home-server list` shows those that are", c.Site)
		}
		if err := cat.ReleaseHold(c.Site); err != nil {
			return err
		}
		said := "%s is served as it was restored, with any file that has since been deleted or made private.\n"
		if members[i].Down {
			said = "%s is no longer held, but stays taken down.\n"
		}
		_, err = fmt.Printf(said, c.Site)
		return err
	})
}
