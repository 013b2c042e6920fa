package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/home-server/internal/postgres"
	"github.com/fieldcast/fieldcast/home-server/internal/upkeep"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/disk"
)

// common holds the flags of every command.
type common struct {
	Data     string `default:"${data}" placeholder:"DIR" help:"Directory of the catalog and the content, or of a node's cache (${default})."`
	Database string `placeholder:"URL" help:"A cluster's catalog, as postgres://USER:PASSWORD@HOST/NAME."`
}

// storeFlag is for the commands that touch a cluster's content.
type storeFlag struct {
	Blobs string `placeholder:"URL" help:"A cluster's content, as s3://BUCKET[/PREFIX][?endpoint=URL&region=NAME]; credentials come from the AWS variables."`
}

// use runs act on the catalog of a home or a mirror that exists, whether or not it is being served.
func (c common) use(act func(*catalog.Catalog) error) error {
	cat, err := c.open()
	if err == nil {
		err = errors.Join(act(cat), cat.Close())
	}
	if database.IsFull(err) {
		return fmt.Errorf("%w: free some space there, and run this again", err)
	}
	return err
}

// rule is use for what a mirror cannot do.
func (c common) rule(act func(*catalog.Catalog) error) error {
	return c.use(func(cat *catalog.Catalog) error {
		if cat.IsMirror() {
			return fmt.Errorf("%s holds a mirror, which only follows its home: run this on the home server", c.Data)
		}
		return act(cat)
	})
}

func (c common) directory() pairing.Directory { return upkeep.Directory(disk.OS{}, c.Data) }

// open refuses a directory whose catalog does not belong to its content.
func (c common) open() (*catalog.Catalog, error) {
	if c.Database != "" {
		return c.openUnverified()
	}
	if err := catalog.Format.Check(c.Data); err != nil {
		return nil, c.explainAbsence(err)
	}
	cat, _, err := upkeep.Open(c.directory(), false, rand.Reader)
	return cat, c.explainAbsence(err)
}

func (c common) openUnverified() (*catalog.Catalog, error) {
	if c.Database != "" {
		server, err := postgres.Parse(c.Database)
		if err != nil {
			return nil, err
		}
		return catalog.Connect(server, false, rand.Reader)
	}
	if err := catalog.Format.Check(c.Data); err != nil {
		return nil, c.explainAbsence(err)
	}
	cat, err := upkeep.OpenUnverified(c.directory(), rand.Reader)
	return cat, c.explainAbsence(err)
}

// absentError says that no home server has run on a directory.
type absentError struct{ data string }

func (e absentError) Error() string {
	return fmt.Sprintf("no home server has run on %s, unless as a node of a cluster: name its directory with --data, or the cluster with --database", e.data)
}

func (c common) explainAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, upkeep.ErrNoHome) {
		return absentError{c.Data}
	}
	return err
}

// members does not count the sessions of a server that was killed.
func (c common) members(cat *catalog.Catalog) ([]catalog.Member, error) {
	if c.Database != "" {
		if err := cat.Reap(); err != nil {
			return nil, err
		}
		return cat.Members()
	}
	members, err := cat.Members()
	if unlock, locked := catalog.Format.Lock(c.Data); locked == nil {
		unlock()
		for i := range members {
			members[i].Online = false
		}
	}
	return members, err
}
