package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/home-server/internal/bucket"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/postgres"
	"github.com/fieldcast/fieldcast/home-server/internal/upkeep"
	"github.com/fieldcast/fieldcast/internal/cli"
)

// conclude prints what was done, and makes damage an exit code.
func conclude(did string, t upkeep.Tally, consequence string) error {
	if _, err := fmt.Printf("%s %s in %s.\n", did, humanize.Bytes(uint64(t.Bytes)), english.Plural(int(t.Pieces), "piece", "")); err != nil || t.Damaged == 0 {
		return err
	}
	return cli.Incomplete(fmt.Errorf("%s damaged: %s", english.Plural(int(t.Damaged), "piece is", "pieces are"), consequence))
}

var errOwnTools = errors.New("a cluster is copied out and back with the tools of PostgreSQL and of its store, and then `restore` takes no directory: see docs/cluster.md")

type backupCommand struct {
	common
	Dir string `arg:"" help:"A new directory, or an earlier backup to bring up to date."`
}

func (c *backupCommand) Run(ctx context.Context) error {
	if c.Database != "" {
		return errOwnTools
	}
	return c.rule(func(cat *catalog.Catalog) error {
		dir, err := filepath.Abs(c.Dir)
		if err != nil {
			return err
		}
		saved, err := upkeep.Backup(ctx, cat, c.Data, dir)
		if err != nil {
			return err
		}
		printFiles("Lost at home, and kept from the earlier backup", saved.Carried)
		err = conclude("Backed up", saved.Tally, "the backup has all the rest; run `home-server check`")
		if err != nil || len(saved.Carried) == 0 {
			return err
		}
		return cli.Incomplete(fmt.Errorf("the backup is complete, but has %s that home has lost: run `home-server check --repair-from %s`",
			english.Plural(len(saved.Carried), "file", ""), c.Dir))
	})
}

type migrateCommand struct {
	common
	storeFlag
}

func (c *migrateCommand) Validate() error {
	if c.Database == "" || c.Blobs == "" {
		return errors.New("name the cluster with --database and --blobs")
	}
	return nil
}

func (c *migrateCommand) Run(ctx context.Context) error {
	database, err := postgres.Parse(c.Database)
	store, failure := bucket.Parse(c.Blobs)
	if err = cmp.Or(err, failure); err != nil {
		return err
	}
	if upkeep.Moved(c.Data) {
		return fmt.Errorf("the home in %s has moved already: start `home-server serve` with --database and --blobs", c.Data)
	}
	return common{Data: c.Data}.rule(func(cat *catalog.Catalog) error {
		tally, err := upkeep.Migrate(ctx, cat, c.Data, database, store)
		if err != nil {
			return err
		}
		defer fmt.Println("Start `home-server serve` with the same --database and --blobs, at the addresses that the agents know. They need not join again.")
		return conclude("Moved", tally, "")
	})
}
