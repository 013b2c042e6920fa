// Demo runs a home server, a neighbor server and a mobile agent in one process on
// loopback. It publishes a folder and a looping clip, and leaves nothing behind.
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/fieldcast/fieldcast/internal/cli"
)

//go:embed site
var sample embed.FS

type command struct {
	Folder string `arg:"" optional:"" help:"The folder to publish. Without it, a small sample site."`
}

func main() {
	cli.Main("demo", "Runs all of Fieldcast on this computer, until Ctrl-C.", &command{}, nil)
}

func (c *command) Run(ctx context.Context) error {
	// The dot keeps the keys unpublished, should the folder hold the temporary directory.
	state, err := os.MkdirTemp("", ".fieldcast-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(state)
	folder, err := c.folder(state)
	if err != nil {
		return err
	}

	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return runSystem(ctx, state, folder, log, func(at addresses) {
		fmt.Printf("Site     %s\nPlayer   %s\nConsole  %s\n", at.site, at.player, at.console)
		fmt.Fprintln(os.Stderr, "Open these in a browser. Ctrl-C stops the demo.")
	})
}

// folder checks the user's folder, or else unpacks the sample under state.
func (c *command) folder(state string) (string, error) {
	if c.Folder == "" {
		return filepath.Join(state, "site"), os.CopyFS(state, sample)
	}
	info, err := os.Stat(c.Folder)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return "", fmt.Errorf("there is no folder %s: name one that exists, or none for the sample site", c.Folder)
	}
	return c.Folder, err
}
