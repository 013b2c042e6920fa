package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/local"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

type confirmCommand struct {
	common
	Path string `arg:"" default:"." help:"A held file or a subfolder, relative to the published folder; by default, all that is held."`
	Yes  bool   `help:"Do not ask on a terminal."`
}

func (c *confirmCommand) Run(ctx context.Context) error {
	path, err := c.within(c.Path)
	if err != nil {
		return err
	}
	var holds privacy.Holds
	err = c.withState(func(st *state.State, _ string) (err error) {
		holds, err = privacy.LoadHolds(st)
		return err
	})
	if err != nil {
		return err
	}
	confirmation := privacy.Confirmation{Path: string(path), Shown: holds.Fingerprint()}
	listed := printHolds(holds, confirmation)
	if !listed && path == "" {
		_, err := fmt.Println("No file is held back from readers. Held deletions are confirmed in the console, or with publish --confirm-deletions.")
		return err
	}
	if listed && !c.Yes {
		if err := ask(ctx, "Let anyone read that?"); err != nil {
			return err
		}
	}
	return local.Use(ctx, c.State, os.Stderr, func(ctx context.Context, agent local.Agent) error {
		confirmed, err := agent.Confirm(ctx, confirmation)
		if err != nil {
			return err
		}
		_, err = fmt.Printf("Released %s. That takes effect %s.\n", english.Plural(confirmed.Files, "file", ""), whenEffective(confirmed.Publishing))
		return err
	})
}

// printHolds lists what a confirmation covers, and reports whether that is anything.
func printHolds(holds privacy.Holds, confirmation privacy.Confirmation) (listed bool) {
	for _, file := range holds.Files {
		if confirmation.Covers(file.Path) {
			listed = true
			fmt.Fprintln(os.Stderr, cli.Printable(fmt.Sprintf("%s: %s", file.Path, file.Hold)))
		}
	}
	if confirmation.Path == "" && holds.Rules.Lost != "" {
		listed = true
		fmt.Fprintf(os.Stderr, "%s. This gives up the rules that it last had, so what they ignored is published too:\n", cli.Printable(holds.Rules.Lost))
		for line := range strings.Lines(string(holds.Rules.Text)) {
			fmt.Fprintln(os.Stderr, "    "+cli.Printable(strings.TrimRight(line, "\r\n")))
		}
	}
	return listed
}

var errDeclined = errors.New("nothing was made public: answer y to go ahead, or give --yes")

// ask fails unless the person at the terminal agrees. Without a terminal there is nobody to ask.
func ask(ctx context.Context, question string) error {
	if !cli.IsInteractive() {
		return nil
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // The end of the input is no agreement.
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		if line == "y" || line == "yes" {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
	}
	return errDeclined
}
