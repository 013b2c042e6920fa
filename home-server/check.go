package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/fieldcast/fieldcast/home-server/internal/bucket"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/home-server/internal/upkeep"
	"github.com/fieldcast/fieldcast/protocol"
)

type checkCommand struct {
	common
	storeFlag
	ConfirmLoss bool `help:"Go on although most of the content is missing, and have it sent again."`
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
		return conclude("Checked", tally, "the files above are no longer served; look at the disk or the store")
	})
}

// mend runs act on a catalog and the content beside it, which may not belong together.
func (c *checkCommand) mend(ctx context.Context, act func(*catalog.Catalog, upkeep.Content) error) error {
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

func (c *checkCommand) content(ctx context.Context, cat *catalog.Catalog) (upkeep.Content, error) {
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
func (c *checkCommand) check(ctx context.Context, cat *catalog.Catalog, content upkeep.Content) (upkeep.Tally, error) {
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
