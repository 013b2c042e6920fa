package main

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

type republishCommand struct {
	common
	Site  protocol.Site   `arg:"" help:"The site."`
	Paths []protocol.Path `arg:"" optional:"" name:"path" help:"Only these files or folders. 'status SITE' names all that are withdrawn."`
}

func (c *republishCommand) Run() error {
	return c.rule(func(cat *catalog.Catalog) error {
		standing, err := cat.Standing(c.Site)
		if err != nil {
			return err
		}
		if !standing.Joined {
			return fmt.Errorf("no site has joined as %s: `home-server list` names them", c.Site)
		}
		files, err := cat.Republish(c.Site, c.Paths)
		if err != nil {
			return err
		}
		if len(files) == 0 {
			_, err = fmt.Printf("%s has no withdrawn files.\n", c.Site)
			return err
		}
		_, err = fmt.Printf("Republished %s of %s. Each mirror follows when it hears.\n", english.Plural(len(files), "file", ""), c.Site)
		return err
	})
}
