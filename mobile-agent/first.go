package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
)

// surveyFirstPublish counts the files of a folder that was not published last time, and returns nil for any other.
func (c *publishCommand) surveyFirstPublish(ctx context.Context) (sum *tally, err error) {
	err = c.withJudge(func(judge *privacy.Judge, publishedBefore bool) error {
		if publishedBefore {
			return nil
		}
		sum = &tally{}
		err := judge.Count(ctx, sum.add)
		sum.check(judge.Rules)
		return err
	})
	// An agent that nobody could be asked about waits for room on its disk.
	if database.IsFull(err) && !cli.IsInteractive() || errors.Is(err, context.Canceled) {
		return nil, nil
	}
	return sum, err
}

// askFirstPublish tells the person at the terminal what anyone will be able to read.
func (c *publishCommand) askFirstPublish(ctx context.Context, sum *tally) error {
	fmt.Fprintf(os.Stderr, "Anyone will be able to read %s in %s, and what is added to it. Private: %s. --dry-run lists them.\n",
		sum.public, cli.Printable(c.Folder), sum.private)
	for _, doubt := range sum.doubts {
		fmt.Fprintln(os.Stderr, cli.Printable("Check: "+doubt))
	}
	if c.Yes {
		return nil
	}
	return ask(ctx, "Publish this folder?")
}

// logFirstPublish says the same where there is no terminal.
func logFirstPublish(log *slog.Logger, sum *tally) {
	log.Info(fmt.Sprintf("anyone will be able to read %s of this folder", sum.public), "public_files", sum.public.Files, "private_files", sum.private.Files)
	for _, doubt := range sum.doubts {
		log.Warn(doubt)
	}
}
