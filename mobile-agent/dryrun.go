package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/station"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
)

// openState opens the state in dir without making one there.
func openState(dir string) (*state.State, error) {
	if !state.Exists(dir) {
		return state.Blank()
	}
	if err := state.Format.Check(dir); err != nil {
		return nil, err
	}
	return state.Open(dir, 0)
}

// withJudge runs work with a judge of the folder, and says whether that was published last time. It needs no join.
func (c *publishCommand) withJudge(work func(_ *privacy.Judge, publishedBefore bool) error) error {
	st, err := openState(c.State)
	if err != nil {
		return err
	}
	defer st.Close()
	rulesFile := c.Rules
	if rulesFile != "" {
		if rulesFile, err = filepath.Abs(rulesFile); err != nil {
			return err
		}
	}
	opened, err := privacy.OpenFolder(c.Folder, c.State, rulesFile, st)
	if err != nil {
		return err
	}
	rules, err := privacy.Rules(opened, st)
	if err != nil {
		return err
	}
	last, err := st.Folder()
	if err != nil {
		return err
	}
	return work(&privacy.Judge{Folder: opened, State: st, Rules: &rules, First: last == ""}, last == opened.Dir)
}

// tally counts the files of a folder by who could read them.
type tally struct {
	public, private status.Pending
	names           []string
	// doubts are about the rules.
	doubts []string
}

// check notes the private patterns that match none of the files, and rules that are lost.
func (t *tally) check(rules *folder.Rules) {
	for _, pattern := range rules.Unmatched(t.names) {
		t.doubts = append(t.doubts, fmt.Sprintf("the private pattern %q matches no file.", pattern))
	}
	if rules.Lost != "" {
		t.doubts = append(t.doubts, status.Held{RulesLost: rules.Lost}.LostRules())
	}
	t.names = nil
}

func (t *tally) add(file state.File) {
	sum := &t.public
	if file.Private {
		sum = &t.private
	}
	t.names = append(t.names, file.Name)
	sum.Files++
	sum.Bytes += file.Size
}

// dryRun prints the public files as its result, and all else beside it.
func (c *publishCommand) dryRun(ctx context.Context) error {
	if _, err := station.Load(c.State); err != nil {
		return err
	}
	return c.withJudge(func(judge *privacy.Judge, _ bool) error {
		out := bufio.NewWriter(os.Stdout)
		var sum tally
		var remarks []string
		pictures := status.Pictures{PositionsPublic: judge.Rules.PublicPositions()}
		skip := func(name string, cause error) {
			remarks = append(remarks, fmt.Sprintf("Left out: %s: %v", name, cause))
		}
		err := judge.Preview(ctx, skip, func(file state.File, isCopy bool) {
			sum.add(file)
			pictures.Add(file)
			size := humanize.Bytes(uint64(file.Size))
			if isCopy && file.Size == 0 {
				size = "a copy"
			}
			if file.Hold.Cause != "" {
				remarks = append(remarks, fmt.Sprintf("Held: %s: %s", file.Path, file.Hold))
			} else if !file.Private {
				fmt.Fprintf(out, "%7s  %s\n", size, cli.Printable(string(file.Path)))
			}
		})
		if err != nil {
			return err
		}
		err = out.Flush()
		for _, line := range pictures.Lines() {
			remarks = append(remarks, "Picture: "+line)
		}
		sum.check(judge.Rules)
		for _, doubt := range sum.doubts {
			remarks = append(remarks, "Check: "+doubt)
		}
		for _, line := range remarks {
			fmt.Fprintln(os.Stderr, cli.Printable(line))
		}
		fmt.Fprintf(os.Stderr, "Would be public: %s. Would be stored at home as private: %s. Nothing was sent.\n", sum.public, sum.private)
		return err
	})
}
