package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"text/tabwriter"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/host"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/links"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/local"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

type shareCommand struct {
	common
	// Path and Revoke are nil unless they were given, so that an unset variable in a script is an error and no listing.
	Path      *string       `arg:"" optional:"" help:"A file or folder, relative to the published folder. Without one, the links are listed."`
	Live      protocol.Name `placeholder:"NAME" help:"A stream or a feed, in place of a path."`
	Expires   cli.Duration  `default:"24h" help:"How long the link holds."`
	WholeSite bool          `help:"Allow a link to the published folder itself, which opens every private file."`
	Upload    bool          `help:"Make it a link that only adds files to the subfolder, from the local network."`
	Limit     cli.Size      `default:"1GB" placeholder:"SIZE" help:"With --upload: the most that the link takes in all (${default})."`
	Revoke    *string       `placeholder:"ID" help:"End the link with this ID or address, or with 'all' every one."`
	List      bool          `help:"List the links that may still work, with their IDs."`
	JSON      bool          `help:"Print the list, or the new link with its ID, as JSON."`
}

func (c *shareCommand) Validate() error {
	given := 0
	for _, chosen := range []bool{c.Path != nil, c.Live != "", c.Revoke != nil, c.List} {
		if chosen {
			given++
		}
	}
	switch {
	case given > 1:
		return errors.New("give one of a path, --live NAME, --revoke ID and --list")
	case c.Path != nil && *c.Path == "":
		return errors.New("the path is empty: name a file or a subfolder")
	case c.Revoke != nil && *c.Revoke == "":
		return errors.New("--revoke is empty: give a link's ID or address")
	case c.Upload && (c.Path == nil || c.Limit == 0):
		return errors.New("--upload takes a subfolder, and a --limit other than none")
	case c.Revoke != nil && c.JSON:
		return errors.New("--revoke prints no JSON: its exit code says whether home has heard")
	case c.WholeSite && c.Path == nil:
		return errors.New("--whole-site goes with the folder's own path: mobile-agent share . --whole-site")
	case time.Duration(c.Expires) < time.Second:
		return errors.New("--expires must be a second or more, such as 24h")
	}
	return nil
}

func (c *shareCommand) Run(ctx context.Context, log *slog.Logger) error {
	switch {
	case c.Revoke != nil:
		return local.Use(ctx, c.State, os.Stderr, c.revoke)
	case c.Path == nil && c.Live == "":
		return c.withState(func(st *state.State, _ string) error { return c.list(st) })
	}
	request, err := c.request()
	if err != nil {
		return err
	}
	return local.Use(ctx, c.State, os.Stderr, func(ctx context.Context, agent local.Agent) error {
		shared, err := agent.Share(ctx, request)
		if err != nil {
			return err
		}
		if !shared.Confirmed {
			log.Warn("home is out of reach, so the link works only once `publish` has connected again")
		}
		return c.print(shared)
	})
}

// print leaves only the address on standard output, unless JSON is asked for.
func (c *shareCommand) print(shared host.Shared) error {
	if c.JSON {
		return cli.PrintJSON(map[string]any{"id": shared.ID, "url": shared.URL, "confirmed": shared.Confirmed})
	}
	if cli.IsTerminal(os.Stderr) {
		if c.Upload {
			cli.PrintQR(os.Stderr, shared.URL)
		}
		fmt.Fprintf(os.Stderr, "The address is shown only now. To end the link: mobile-agent share --revoke %s\n", shared.ID)
	}
	_, err := fmt.Println(cli.Printable(shared.URL))
	return err
}

// request describes the link that is to be made.
func (c *shareCommand) request() (host.Share, error) {
	request := host.Share{Live: c.Live, WholeSite: c.WholeSite, Lifetime: time.Duration(c.Expires)}
	if c.Path == nil {
		return request, nil
	}
	path, err := c.within(*c.Path)
	if err != nil {
		return request, err
	}
	request.Path = string(path)
	if c.Upload {
		request.Room = int64(c.Limit)
	} else if path == "" && !c.WholeSite {
		return request, fmt.Errorf("%w: name a file or a subfolder, or if you mean that, add --whole-site", host.ErrWholeSite)
	}
	return request, nil
}

func (c *shareCommand) revoke(ctx context.Context, agent local.Agent) error {
	shared, err := agent.Share(ctx, host.Share{Revoke: *c.Revoke})
	if err != nil {
		return err
	}
	if !shared.Confirmed {
		return cli.Incomplete(errors.New("the link is revoked here, but home is out of reach, and honours it until `publish` has connected again"))
	}
	_, err = fmt.Println("Revoked.")
	return err
}

func (c *shareCommand) list(st *state.State) error {
	list, err := links.List(st)
	switch {
	case err != nil:
		return err
	case c.JSON:
		return cli.PrintJSON(list)
	case len(list) == 0:
		_, err = fmt.Println("There are no links. `mobile-agent share PATH` makes one.")
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tOPENS\tEXPIRES\tSTATE")
	for _, link := range list {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", link.ID, cli.Printable(link.Opens), link.Expires.Local().Format("2006-01-02 15:04 MST"), link.Standing)
	}
	return table.Flush()
}
