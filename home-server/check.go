package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/home-server/internal/bucket"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/home-server/internal/upkeep"
	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/protocol"
)

// contentFlags are those of the commands that check all content.
type contentFlags struct {
	common
	storeFlag
	ConfirmLoss bool `help:"Go on although most of the content is missing, and have it sent again."`
}

type checkCommand struct {
	contentFlags
	RepairFrom string `placeholder:"BACKUP" help:"Take the files that are damaged or lost from this backup."`
}

// lostRemedy ends what is said of files that are lost.
const lostRemedy = "unless an agent or a mirror sends them again, `home-server check --repair-from BACKUP` takes them from a backup, and `mobile-agent remove` gives them up"

func (c *checkCommand) Validate() error {
	if c.Database != "" && c.RepairFrom != "" {
		return errors.New("--repair-from takes the backup of a single server: for a cluster, see docs/cluster.md")
	}
	return nil
}

func (c *checkCommand) Run(ctx context.Context) error {
	return c.mend(ctx, func(cat *catalog.Catalog, content upkeep.Content) error {
		_, err := pairing.Verify(cat, content)
		confirmed := c.ConfirmLoss && pairing.ProblemOf(err) == pairing.MissingContent
		if err != nil && !confirmed {
			return err
		}
		tally, err := c.check(ctx, cat, content)
		if err != nil {
			return err
		}
		consequence := "look at the disk or the store. The files above are no longer served: " + lostRemedy
		if c.RepairFrom != "" {
			repaired, err := upkeep.Repair(ctx, cat, c.Data, c.RepairFrom)
			printFiles("Repaired", repaired)
			if err != nil {
				return err
			}
			consequence = "look at the disk"
		}
		lost, err := cat.Lost("")
		if err != nil {
			return err
		}
		printFiles("Lost", lost)
		if err := conclude("Checked", tally, consequence); err != nil || len(lost) == 0 {
			return err
		}
		return cli.Incomplete(fmt.Errorf("%s lost: %s", english.Plural(len(lost), "file is", "files are"), lostRemedy))
	})
}

func printFiles(label string, files []catalog.LostFile) {
	for _, file := range files {
		fmt.Printf("%s: %s/%s\n", label, file.Site, cli.Printable(string(file.Path)))
	}
}

// mend runs act on a catalog and the content beside it, which may not belong together.
func (c *contentFlags) mend(ctx context.Context, act func(*catalog.Catalog, upkeep.Content) error) error {
	cat, err := c.openUnverified()
	if err != nil {
		return err
	}
	content, err := c.content(ctx, cat)
	if err == nil {
		err = act(cat, content)
	}
	return errors.Join(err, cat.Close())
}

func (c *contentFlags) content(ctx context.Context, cat *catalog.Catalog) (upkeep.Content, error) {
	if c.Database == "" {
		return upkeep.InDirectory(c.directory()), cat.Sound()
	}
	store, err := bucket.Parse(c.Blobs)
	if err != nil {
		return upkeep.Content{}, err
	}
	pieces, err := store.Of(ctx, cat, c.ConfirmLoss)
	return upkeep.InBucket(pieces), err
}

// check names each damaged file once.
func (c *contentFlags) check(ctx context.Context, cat *catalog.Catalog, content upkeep.Content) (upkeep.Tally, error) {
	told := map[string]bool{}
	return upkeep.Check(ctx, cat, content, c.ConfirmLoss, func(site protocol.Site, hit catalog.Casualty) {
		fate := "it will be sent again if the site's present device has it"
		if hit.Owed {
			fate = "its agent is asked for it"
		} else if hit.Kept {
			fate = "a replaced version, which is lost"
		}
		if line := fmt.Sprintf("Damaged: %s/%s: %s", site, hit.Path, fate); !told[line] {
			told[line] = true
			fmt.Println(line)
		}
	})
}
