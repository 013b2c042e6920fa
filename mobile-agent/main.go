// Command mobile-agent publishes a folder and live streams over a narrow uplink.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/alecthomas/kong"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/local"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
)

// common holds the flags of every command.
type common struct {
	State string `default:"${state}" placeholder:"DIR" help:"Directory of the agent's key and queue (${default})."`
}

func main() {
	var grammar struct {
		Join       joinCommand       `cmd:"" help:"Redeem an invite from a home server."`
		Publish    publishCommand    `cmd:"" help:"Keep a folder up to date at the home server."`
		Live       liveCommand       `cmd:"" help:"Stream a camera, a file or a URL, through ffmpeg."`
		Feed       feedCommand       `cmd:"" help:"Publish the lines of standard input as they come."`
		Share      shareCommand      `cmd:"" help:"Print a private link to a file, a folder, a stream or a feed; or revoke one."`
		Fetch      fetchCommand      `cmd:"" help:"Bring the site back from the home server, as to a new laptop."`
		History    historyCommand    `cmd:"" help:"List the replaced and deleted versions that the home server keeps."`
		Restore    restoreCommand    `cmd:"" help:"Bring such a version back."`
		Confirm    confirmCommand    `cmd:"" help:"Let anyone read files that are held because they were private, or like private ones."`
		Remove     removeCommand     `cmd:"" help:"Take a file or a subfolder off the site, even if it is under keep."`
		Service    serviceCommand    `cmd:"" help:"Have the agent start at boot."`
		Status     statusCommand     `cmd:"" help:"Say what the agent is doing."`
		Doctor     doctorCommand     `cmd:"" help:"Check the way to home and the neighbors, the clock and ffmpeg."`
		Background backgroundCommand `cmd:"" hidden:""`
		cli.Common
	}
	cli.Main("mobile-agent", "Publishes a folder and live streams with Fieldcast, over a narrow and unreliable uplink.\n\n"+
		cli.Examples("mobile-agent join INVITE", "mobile-agent publish ~/reports"), &grammar,
		kong.Vars{"state": state.Format.Default()})
}

type statusCommand struct {
	common
	JSON         bool `help:"Print JSON."`
	Queue        bool `help:"Also list the next files, with the reason and the expected arrival of each."`
	SafeToDelete bool `help:"List only the files under keep that home has verified as they are now."`
}

func (c *statusCommand) Run(ctx context.Context) error {
	if c.SafeToDelete {
		return c.listSafe(ctx)
	}
	s, err := c.status(ctx)
	if err != nil {
		return err
	}
	if !c.JSON {
		if err := s.Print(os.Stdout); err != nil || !c.Queue {
			return err
		}
		return s.PrintQueue(os.Stdout)
	}
	return cli.PrintJSON(s)
}

func (c common) status(ctx context.Context) (s status.Status, err error) {
	m, err := state.Member(c.State)
	if err != nil {
		return s, err
	}
	running, err := local.Find(c.State)
	if err == nil {
		s, err = running.Status(ctx)
	}
	if !errors.Is(err, local.ErrNoAgent) {
		return s, err
	}
	st, err := state.Open(c.State, m.Grant.Epoch)
	if err != nil {
		return s, err
	}
	defer st.Close()
	ledger, err := budget.Open(st)
	if err != nil {
		return s, err
	}
	s, err = status.Stored(m, st, ledger)
	s.Conclude()
	return s, state.Explain(err)
}
