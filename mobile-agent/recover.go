package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/recovery"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// visiting holds the flags of the commands that read from home.
type visiting struct {
	common
	Timeout cli.Duration `placeholder:"D" help:"Give up after this long, such as 10m; by default, wait through outages."`
}

// visit runs work with home, and the folder that was last published, if any.
func (c visiting) visit(ctx context.Context, log *slog.Logger, work func(_ context.Context, _ recovery.Home, published string) error) error {
	m, err := state.Member(c.State)
	if err != nil {
		return err
	}
	var published string
	if err := c.withState(func(_ *state.State, dir string) error { published = dir; return nil }); err != nil {
		return err
	}
	if c.Timeout > 0 {
		var release context.CancelFunc
		ctx, release = context.WithTimeout(ctx, time.Duration(c.Timeout))
		defer release()
	}
	return work(ctx, recovery.Home{Member: m, Dialer: m.Dialer(network.OS{}, rand.Reader), Log: log}, published)
}

func conclude(o recovery.Outcome, into string, err error) error {
	for _, path := range slices.Sorted(maps.Keys(o.Left)) {
		fmt.Fprintln(os.Stderr, cli.Printable(fmt.Sprintf("Not written: %s: %v", path, o.Left[path])))
	}
	if err != nil {
		return err
	}
	fmt.Printf("Wrote %s, %s, to %s; %d already there.\n", english.Plural(o.Brought, "file", ""), humanize.Bytes(uint64(o.Bytes)), cli.Printable(into), o.Present)
	if len(o.Left) > 0 {
		return cli.Incomplete(fmt.Errorf("%s not written, for the reasons above", english.Plural(len(o.Left), "file was", "files were")))
	}
	return nil
}

type fetchCommand struct {
	visiting
	Folder string `arg:"" help:"Where to write the files. Nothing there is overwritten."`
}

func (c *fetchCommand) Run(ctx context.Context, log *slog.Logger) error {
	return c.visit(ctx, log, func(ctx context.Context, home recovery.Home, _ string) error {
		return c.withState(func(st *state.State, _ string) error {
			outcome, err := home.Fetch(ctx, c.Folder, c.State, st)
			return conclude(outcome, c.Folder, err)
		})
	})
}

type historyCommand struct {
	visiting
	Path string `arg:"" default:"." help:"A file or folder, relative to the published folder."`
}

func (c *historyCommand) Run(ctx context.Context, log *slog.Logger) error {
	return c.visit(ctx, log, func(ctx context.Context, home recovery.Home, published string) error {
		path, err := folder.Within(published, c.Path)
		if err != nil {
			return err
		}
		files, _, err := home.List(ctx, path, true)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(files, func(f protocol.File) bool { return f.Replaced != 0 }) {
			_, err := fmt.Println("Home keeps no replaced or deleted version there.")
			return err
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "Version\tWas\tOn\tSize\tFile")
		for i, f := range files {
			fate := "replaced"
			if i+1 == len(files) || files[i+1].Path != f.Path {
				fate = "deleted"
			}
			if f.Replaced != 0 {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", f.Version, fate, time.Unix(f.Replaced, 0).Format(time.DateTime), humanize.Bytes(uint64(f.Size)), f.Path)
			}
		}
		return table.Flush()
	})
}

type restoreCommand struct {
	visiting
	Path    string           `arg:"" help:"A file, for the version before this one; or a folder, for its deleted files."`
	Version protocol.Version `name:"from" placeholder:"VERSION" help:"A version that 'history' lists."`
	To      string           `placeholder:"FOLDER" help:"Write there, and not into the published folder."`
}

func (c *restoreCommand) Run(ctx context.Context, log *slog.Logger) error {
	return c.visit(ctx, log, func(ctx context.Context, home recovery.Home, published string) (err error) {
		r := recovery.Restore{Version: c.Version, Into: cmp.Or(c.To, published)}
		if r.Path, err = folder.Within(published, c.Path); err != nil {
			return err
		}
		if err := c.prepare(&r, published); err != nil {
			return err
		}
		outcome, err := home.Restore(ctx, r)
		return conclude(outcome, r.Into, err)
	})
}

// prepare sees to it that no private file lands where it would be published.
func (c *restoreCommand) prepare(r *recovery.Restore, published string) error {
	if c.To != "" {
		to, err := filepath.Abs(c.To)
		if inside, outside := filepath.Rel(published, to); err == nil && outside == nil && filepath.IsLocal(inside) {
			return errors.New("--to names a place in the published folder, where private files would be public: leave it out, or name another")
		}
		return cmp.Or(err, os.MkdirAll(c.To, 0o777))
	}
	if published == "" {
		return errors.New("this agent has not published a folder yet: name one with --to")
	}
	return c.withState(func(st *state.State, _ string) error {
		into, err := privacy.OpenFolder(published, c.State, "", st)
		if err != nil {
			return err
		}
		rules, err := privacy.Rules(into, st)
		r.Rules = &rules
		return err
	})
}
