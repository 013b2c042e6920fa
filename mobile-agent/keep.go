package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/host"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/local"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// withState runs work on the state, whether or not an agent runs, and on the folder that was last published, if any.
func (c common) withState(work func(st *state.State, published string) error) error {
	m, err := state.Member(c.State)
	if err != nil {
		return err
	}
	st, err := state.Open(c.State, m.Grant.Epoch)
	if err != nil {
		return err
	}
	published, err := st.Folder()
	if err == nil {
		err = work(st, published)
	}
	return errors.Join(err, st.Close())
}

// within returns the path that a user means.
func (c common) within(typed string) (path protocol.Path, err error) {
	err = c.withState(func(_ *state.State, published string) (err error) {
		path, err = folder.Within(published, typed)
		return err
	})
	return path, err
}

type removeCommand struct {
	common
	Path  string `arg:"" help:"A file or a subfolder, relative to the published folder."`
	Local bool   `help:"If it is still in the folder, delete it there too."`
}

func (c *removeCommand) Run(ctx context.Context) error {
	path, err := c.within(c.Path)
	if err != nil {
		return err
	}
	return local.Use(ctx, c.State, os.Stderr, func(ctx context.Context, agent local.Agent) error {
		removed, err := agent.Remove(ctx, host.Removal{Path: path, Local: c.Local})
		if err != nil {
			return err
		}
		_, err = fmt.Printf("%s off the site %s.\n", english.Plural(removed.Files, "file goes", "files go"), whenEffective(removed.Publishing))
		return err
	})
}

// whenEffective says when readers will notice a change that a command has recorded.
func whenEffective(publishing bool) string {
	if publishing {
		return "as soon as home hears"
	}
	return "with the next `mobile-agent publish`"
}
