package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/console"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/host"
)

// Request opens a lease, on a WebSocket. The command's next message, or its death,
// ends the lease. Both ends are the same program, so this is no lasting interface.
type Request struct {
	// Publish, unless nil, is a folder to publish while the lease lasts, with a
	// console at Listen.
	Publish *host.Options
	Listen  string
}

// Addresses are where a browser finds the console and the site.
type Addresses struct{ Console, Site string }

// event is a message from the agent: a line of its log, the lease's start, or its end.
type event struct {
	Log   string
	Ready *Addresses
	End   *ending
}

type ending struct {
	Error string
	// Code, unless 0, is the exit code.
	Code int
}

func endingOf(err error) *ending {
	if err == nil {
		return &ending{}
	}
	if exit, ok := errors.AsType[*cli.ExitError](err); ok {
		return &ending{err.Error(), exit.Code}
	}
	return &ending{Error: err.Error()}
}

func (e *ending) err() error {
	switch {
	case e.Error == "":
		return nil
	case e.Code != 0:
		return &cli.ExitError{Code: e.Code, Err: errors.New(e.Error)}
	}
	return errors.New(e.Error)
}

// Attach holds a lease until ctx or the publication ends. It calls ready once the
// agent has accepted, and copies the agent's log to log. It fails with ErrNoAgent
// only if there never was a lease.
func (a Agent) Attach(ctx context.Context, request Request, log io.Writer, ready func(Addresses)) error {
	dialing, release := context.WithTimeout(ctx, patience)
	defer release()
	socket, _, err := websocket.Dial(dialing, a.URL+console.AttachRoute, &websocket.DialOptions{HTTPClient: a.client(), HTTPHeader: a.header()})
	if err != nil {
		return ErrNoAgent
	}
	defer func() { _ = socket.CloseNow() }()
	// The socket outlasts ctx, to hear how the lease ended.
	lasting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	if wsjson.Write(lasting, socket, request) != nil {
		return ErrNoAgent
	}
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(patience, giveUp)
		_ = wsjson.Write(lasting, socket, struct{}{}) // The next read tells of a failure.
	})()
	for {
		var e event
		if err := wsjson.Read(lasting, socket, &e); err != nil {
			return fmt.Errorf("the agent at %s has stopped: start this command again", a.URL)
		}
		switch {
		case e.End != nil:
			return e.End.err()
		case e.Ready != nil:
			ready(*e.Ready)
		default:
			fmt.Fprint(log, e.Log)
		}
	}
}
