// Package serve runs the programs' HTTP listeners and works out the addresses
// that others are told.
package serve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/network"
)

// grace is how long responses under way may take once a server stops.
const grace = 2 * time.Second

// Listen binds address, which the user gave with flag.
func Listen(n network.Network, address, flag string) (net.Listener, error) {
	listener, err := n.Listen(address)
	if err != nil {
		return nil, ListenError(err, address, flag)
	}
	return listener, nil
}

// ListenError words a failure to bind for the user.
func ListenError(err error, address, flag string) error {
	if _, _, malformed := net.SplitHostPort(address); malformed != nil {
		return &cli.ExitError{Code: cli.ExitUsage, Err: fmt.Errorf("%s %q is not an address: write it like 127.0.0.1:8080, or :8080 for all interfaces", flag, address)}
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot listen on %s (%w): ports below 1024 need root or CAP_NET_BIND_SERVICE; or choose another with %s", address, err, flag)
	}
	return fmt.Errorf("cannot listen on %s (%w): free that address, or choose another with %s", address, err, flag)
}

// connContexter is a handler that keeps something for each connection, in the context of its requests.
type connContexter interface {
	ConnContext(context.Context, net.Conn) context.Context
}

// HTTP serves handler until ctx ends, which also ends every request's context. It
// returns once all handlers have, hijacked ones included.
func HTTP(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var conns, handlers sync.WaitGroup
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handlers.Add(1)
			defer handlers.Done()
			handler.ServeHTTP(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				conns.Add(1)
			case http.StateHijacked, http.StateClosed:
				conns.Done()
			}
		},
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 30 * time.Second,
		MaxHeaderBytes:    32 << 10,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	if h, ok := handler.(connContexter); ok {
		server.ConnContext = h.ConnContext
	}
	var stopping sync.WaitGroup
	stopping.Go(func() {
		<-ctx.Done()
		deadline, release := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer release()
		if server.Shutdown(deadline) != nil {
			_ = server.Close()
		}
	})
	err := server.Serve(listener)
	cancel()
	stopping.Wait()
	conns.Wait()
	handlers.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
