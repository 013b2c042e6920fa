package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/alecthomas/kong"
	"github.com/kardianos/service"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/local"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/station"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
)

type serviceCommand struct {
	Install   installCommand   `cmd:"" help:"Publish a folder from now on, and after each boot. It needs root, or an administrator."`
	Uninstall uninstallCommand `cmd:"" help:"Stop that. The state and the folder stay."`
}

type installCommand struct {
	common
	Folder string   `arg:"" help:"The folder to publish."`
	Flags  []string `arg:"" optional:"" help:"Flags of publish, after two hyphens."`
}

// arguments are those of the service, checked as far as can be before nobody is there to see an error.
func (c *installCommand) arguments() ([]string, error) {
	dir, err := folder.Open(c.Folder, c.State)
	if err != nil {
		return nil, err
	}
	flags, err := absoluteRules(c.Flags)
	if err != nil {
		return nil, err
	}
	arguments := append([]string{dir.Dir, "--state", c.State}, flags...)
	var publish publishCommand
	if _, err := kong.Must(&publish, kong.Vars{"state": c.State}).Parse(arguments); err != nil {
		return nil, &cli.ExitError{Code: cli.ExitUsage, Err: err}
	}
	if publish.Once || publish.DryRun || publish.ConfirmDeletions || publish.Join != "" {
		return nil, &cli.ExitError{Code: cli.ExitUsage, Err: errors.New("--once, --dry-run, --confirm-deletions and --join are for one run: leave them out of a service")}
	}
	_, unjoined := state.Member(c.State)
	rules := publish.withJudge(func(*privacy.Judge, bool) error { return nil })
	_, settings := station.Load(c.State)
	return append([]string{"publish"}, arguments...), cmp.Or(unjoined, rules, settings)
}

func (c *installCommand) Run(ctx context.Context) (err error) {
	config := serviceConfig()
	// Under sudo, the agent is still that of whoever has joined.
	if invoker, unknown := user.Lookup(os.Getenv("SUDO_USER")); unknown == nil {
		if config.UserName = invoker.Username; c.State == state.Format.Default() && os.Setenv("HOME", invoker.HomeDir) == nil {
			c.State = state.Format.Default()
		}
	}
	if c.State, err = filepath.Abs(c.State); err != nil {
		return err
	}
	if config.Arguments, err = c.arguments(); err != nil {
		return err
	}
	// That agent would pass the check in the service's place.
	if s, absent := c.liveStatus(ctx); absent == nil && s.Folder != "" {
		return fmt.Errorf("an agent is already publishing %s: stop it first or, if it is the service, uninstall that", s.Folder)
	}
	adapt(config, service.Platform(), c.State)
	check := serviceCheck{platform: service.Platform(), stateDir: c.State, status: c.liveStatus}
	s, err := service.New(nil, config)
	if err == nil {
		err = s.Install()
	}
	if err != nil {
		return fmt.Errorf("cannot install the service (%w): run this with sudo, or as an administrator; to change one, uninstall it first", err)
	}
	if err := s.Start(); err != nil {
		return fmt.Errorf("the service is installed, but did not start: %w", err)
	}
	if err := check.run(ctx); err != nil {
		return err
	}
	_, err = fmt.Printf("Installed and started %s (%s). `mobile-agent status` says how it does.\n", config.Name, service.Platform())
	return err
}

// liveStatus asks the running agent. Unlike status, it never opens the state, whose files would then be root's.
func (c *installCommand) liveStatus(ctx context.Context) (status.Status, error) {
	running, err := local.Find(c.State)
	if err != nil {
		return status.Status{}, err
	}
	return running.Status(ctx)
}

type uninstallCommand struct{}

func (uninstallCommand) Run() error {
	s, err := service.New(nil, serviceConfig())
	if err == nil {
		_ = s.Stop() // It may not be running.
		err = s.Uninstall()
	}
	if err != nil {
		return fmt.Errorf("cannot uninstall the service (%w): if there is one, run this with sudo, or as an administrator", err)
	}
	_, err = fmt.Println("Uninstalled. The site stays online.")
	return err
}

// asService runs work, and answers Windows' service manager if that has started it. Other systems send a signal.
func asService(ctx context.Context, work func(context.Context) error) error {
	if runtime.GOOS != "windows" || service.Interactive() {
		return work(ctx)
	}
	s, err := service.New(&windowsService{ctx: ctx, work: work}, serviceConfig())
	if err != nil {
		return err
	}
	return s.Run()
}

type windowsService struct {
	ctx     context.Context
	work    func(context.Context) error
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (w *windowsService) Start(s service.Service) error {
	w.ctx, w.stop = context.WithCancel(w.ctx)
	w.running.Go(func() {
		// The manager starts a service again only if its process ends unasked.
		if err := w.work(w.ctx); w.ctx.Err() == nil {
			if log, failure := s.Logger(nil); failure == nil {
				_ = log.Error(err)
			}
			os.Exit(cli.ExitFailure)
		}
	})
	return nil
}

func (w *windowsService) Stop(service.Service) error {
	w.stop()
	w.running.Wait()
	return nil
}
