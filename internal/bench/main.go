// Bench measures the real programs beside their rivals.
//
//	go run ./internal/bench uplink [--scenario NAME] [--trace FILE]
//
// Package lab describes the link, and package trial how each figure is measured.
package main

import (
	"context"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/fieldcast/fieldcast/internal/bench/suite"
	"github.com/fieldcast/fieldcast/internal/cli"
)

type uplinkCommand struct {
	Scenario []string `placeholder:"NAME" help:"Run this scenario; repeatable. With no scenario and no trace, all: ${scenarios}."`
	Trace    []string `placeholder:"FILE" sep:"none" help:"Run on a recorded link, in Mahimahi's format; repeatable."`
	Only     []string `placeholder:"CONTENDER" help:"Run only these, and the stream alone: ${contenders}."`
	Runs     int      `default:"1" placeholder:"N" help:"Run each of Fieldcast's rows N times, and report medians."`
	Parallel int      `default:"1" placeholder:"N" help:"Run N labs at once. A link faster than 20 Mbit/s always runs by itself."`
	Out      string   `placeholder:"DIR" help:"Where plots and logs go; by default, a new temporary directory."`
}

func (c *uplinkCommand) Run(ctx context.Context) error {
	plan, err := suite.NewPlan(suite.Options{Scenarios: c.Scenario, Traces: c.Trace, Only: c.Only, Runs: c.Runs, Parallel: c.Parallel, Out: c.Out})
	if err != nil {
		return &cli.ExitError{Code: cli.ExitUsage, Err: err}
	}
	return plan.Run(ctx, os.Stdout, os.Stderr)
}

func main() {
	var commands struct {
		Uplink uplinkCommand `cmd:"" help:"Send a stream and a file over one narrow uplink. Needs Linux and root."`
	}
	cli.Main("bench", "Fieldcast's benchmarks.", &commands,
		kong.Vars{"scenarios": strings.Join(suite.ScenarioNames(), ", "), "contenders": strings.Join(suite.ContenderNames(), ", ")})
}
