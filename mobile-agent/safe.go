package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/recovery"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
	"github.com/fieldcast/fieldcast/protocol"
)

// askHomeFor bounds the wait for a connection to home.
const askHomeFor = 10 * time.Second

// listSafe prints full paths, so that a script deletes the right files wherever it runs.
func (c *statusCommand) listSafe(ctx context.Context) error {
	return c.withState(func(st *state.State, published string) error {
		if published == "" {
			return errors.New("this agent has not published a folder yet")
		}
		dir, err := privacy.OpenFolder(published, c.State, "", st)
		if err != nil {
			return err
		}
		rules, err := privacy.Rules(dir, st)
		if err != nil {
			return err
		}
		files, err := st.Verified()
		if err != nil {
			return err
		}
		files, source, err := c.checkWithHome(ctx, st, files)
		if err != nil {
			return err
		}
		safe, sum := safeToDelete(dir, &rules, files)
		if c.JSON {
			err = cli.PrintJSON(safe)
		} else {
			for _, name := range safe {
				fmt.Println(name)
			}
		}
		fmt.Fprintf(os.Stderr, "Safe to delete: %s. %s\n", sum, cli.Printable(source))
		if len(rules.Keep) == 0 {
			fmt.Fprintf(os.Stderr, "Deleting a file takes it off the site, unless it is listed under keep in %s.\n", folder.RulesFile)
		}
		return err
	})
}

// checkWithHome leaves out the files that home has lost since it acknowledged them, if it can be reached.
// source says how old the knowledge is.
func (c *statusCommand) checkWithHome(ctx context.Context, st *state.State, files []state.File) (_ []state.File, source string, err error) {
	m, err := state.Member(c.State)
	if err != nil {
		return nil, "", err
	}
	home := recovery.Home{Member: m, Dialer: m.Dialer(network.OS{}, rand.Reader), Log: slog.New(slog.DiscardHandler)}
	atHome, away := home.ListOnce(ctx, askHomeFor)
	if away != nil {
		heard, err := st.Heard()
		when := "when `publish` last ran"
		if !heard.IsZero() {
			when = fmt.Sprintf("%s, at %s", humanize.Time(heard), heard.Format("15:04 on 2 January 2006"))
		}
		source = fmt.Sprintf("Home cannot be asked now (%v), so this is what it said %s; it may have lost files since.", away, when)
		acknowledged := len(files)
		files = slices.DeleteFunc(files, func(f state.File) bool { return !f.AtHome })
		if mirrored := acknowledged - len(files); mirrored > 0 {
			source += fmt.Sprintf(" This leaves out %s that only a mirror is known to have.", english.Plural(mirrored, "file", ""))
		}
		return files, source, err
	}
	held := map[protocol.Path]protocol.Digest{}
	for _, file := range atHome {
		if !file.Missing {
			held[file.Path] = file.Digest
		}
	}
	acknowledged := len(files)
	files = slices.DeleteFunc(files, func(f state.File) bool { return held[f.Path] != f.Digest })
	source = "Home has just confirmed that."
	if lacking := acknowledged - len(files); lacking > 0 {
		source += fmt.Sprintf(" It lacks %s that it or a mirror once acknowledged: run `publish` to have that made good.", english.Plural(lacking, "other file", ""))
	}
	return files, source, nil
}

// safeToDelete picks, from verified files in order, those under keep that are still as they were.
func safeToDelete(dir *folder.Folder, rules *folder.Rules, files []state.File) (safe []string, sum status.Pending) {
	verified := map[string]bool{}
	for _, file := range files {
		verified[file.Name] = true
	}
	safe = []string{}
	for _, file := range files {
		// A photo takes its copy with it.
		uncopied := rules.Copies() && preview.IsPhoto(file.Name) && file.Flaws&folder.Unconvertible == 0 && !verified[file.Name+preview.CopySuffix]
		if rules.IsKept(file.Name) && !rules.IsIgnored(file.Name) && !uncopied && dir.HasStamp(file.Name, file.Stamp) {
			safe = append(safe, filepath.Join(dir.Dir, filepath.FromSlash(file.Name)))
			sum.Files++
			sum.Bytes += file.Size
		}
	}
	return safe, sum
}
