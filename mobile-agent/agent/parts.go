package agent

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/console"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/host"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/incoming"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/links"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/live"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/local"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/record"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/session"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/uplink"
)

// parts are those of a running agent.
type parts struct {
	Config
	host    *host.Host
	desk    *local.Desk
	console console.Console
	handler http.Handler
}

func assemble(config Config, m member.Member, st *state.State) (*parts, error) {
	token, err := local.Token(config.State, config.Random)
	if err != nil {
		return nil, err
	}
	ledger, err := budget.Open(st)
	if err != nil {
		return nil, err
	}
	shared, err := links.Open(st)
	if err != nil {
		return nil, err
	}
	last, err := st.Folder()
	limit, failure := st.RecordLimit(0)
	if err = errors.Join(err, failure); err != nil {
		return nil, err
	}
	a := &parts{Config: config, desk: &local.Desk{}}
	a.Log = a.desk.Logger(config.Log)
	incoming.Recover(st, a.Log)
	shelf := &record.Shelf{GaveWay: record.ReportLosses(st, a.Log)}
	shelf.Use(last, limit)
	dialer, up := m.Dialer(config.Network, config.Random), uplink.New()
	link := &session.Link{Member: m, Dir: config.State, Dialer: dialer, Uplink: up, Ledger: ledger, Links: shared, Log: a.Log,
		Live: live.New(live.Config{Dialer: dialer.On(ledger.Feeds().On(up.Charged(network.Eager(config.Network)))), Uplink: up, Video: ledger.Video(), Feeds: ledger.Feeds(),
			Grant: m.Grant, Home: m.Home.Key, Links: shared.For, State: st, Shelf: shelf, Log: a.Log})}
	a.host = &host.Host{Link: link, State: st, Shelf: shelf, Dir: config.State, Events: config.Events}
	link.Condition = a.host.Condition
	a.console = console.Console{Host: a.host, Token: token, Strict: config.RequireToken, Attach: a.desk}
	a.handler, a.desk.Serve = a.console.Handler(), a.lease
	return a, nil
}

func (a *parts) run(ctx context.Context, listener net.Listener, options *host.Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(ctx)
	var publication *host.Publication
	if options != nil {
		var err error
		if publication, err = a.host.Open(*options); err != nil {
			return err
		}
		defer publication.Close()
	}
	if err := local.Record(a.State, listener.Addr()); err != nil {
		return err
	}
	defer local.Erase(a.State)
	if publication == nil {
		a.desk.Deserted = func() {
			local.Erase(a.State)
			stop()
		}
		group.Go(func() error { a.desk.Await(running); return nil })
	}
	a.Log.Info("listening", "http", listener.Addr())
	a.ready(a.addresses(listener))
	group.Go(func() error { return a.host.Link.Ledger.Run(running) })
	group.Go(func() error { return a.host.Link.Live.Run(running) })
	group.Go(func() error { return serve.HTTP(running, listener, a.handler, a.Log) })
	group.Go(func() error {
		if publication == nil {
			return a.host.Follow(running)
		}
		err := publication.Run(running)
		if err == nil {
			stop()
		}
		return err
	})
	return cmp.Or(group.Wait(), a.host.Link.Ledger.Save())
}

func (a *parts) addresses(listener net.Listener) local.Addresses {
	return local.Addresses{Console: a.console.URL(listener.Addr()), Site: a.host.Link.Member.SiteURL}
}

// lease serves another command. A `publish` gets the console that it asks for.
func (a *parts) lease(ctx context.Context, request local.Request, ready func(local.Addresses)) error {
	if request.Publish == nil {
		ready(local.Addresses{})
		<-ctx.Done()
		return nil
	}
	publication, err := a.host.Open(*request.Publish)
	if err != nil {
		return err
	}
	defer publication.Close()
	listener, err := serve.Listen(a.Network, request.Listen, "--listen")
	if err != nil {
		return err
	}
	ready(a.addresses(listener))
	a.Log.Info("listening", "http", listener.Addr())
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- serve.HTTP(ctx, listener, a.handler, a.Log) }()
	err = publication.Run(ctx)
	stop()
	return errors.Join(err, <-served)
}
