// Package recovery brings files back from home: a whole site to a new device, or
// versions that were replaced or deleted.
package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/protocol"
)

// Home is a site's home server, which can be visited beside a running agent.
type Home struct {
	Member member.Member
	Dialer channel.Dialer
	Log    *slog.Logger
}

// visit is one session that only reads.
type visit struct {
	conn      *channel.Conn
	transport *http.Transport
	messages  chan protocol.Message
}

// persist runs work on one visit after another, until it succeeds, home refuses, or ctx ends.
func (h Home) persist(ctx context.Context, work func(*visit) error) (err error) {
	trying, done := context.WithCancel(ctx)
	defer done()
	var warned string
	err = ctx.Err()
	backoff.Forever(trying, h.Dialer.Random, func() bool {
		conn, failure := h.Dialer.Visit(trying, h.Member.Home, h.Member.Grant)
		if failure == nil {
			failure = h.run(conn, work)
		}
		if ctx.Err() == nil || failure == nil || err == nil {
			err = failure
		}
		if code := protocol.CodeOf(failure); failure == nil || code != "" && code != protocol.CodeBusy {
			done()
		} else if ctx.Err() == nil && warned != failure.Error() {
			warned = failure.Error()
			h.Log.Warn("offline; trying again", "cause", failure)
		}
		return conn != nil
	})
	if err != nil && ctx.Err() != nil {
		return cli.Incomplete(fmt.Errorf("timed out or was interrupted (%w): run it again to go on from there", err))
	}
	return err
}

func (h Home) run(conn *channel.Conn, work func(*visit) error) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	defer conn.Close(nil)
	v := &visit{conn, h.Dialer.Transport(h.Member.Home.Key), make(chan protocol.Message)}
	v.transport.MaxIdleConnsPerHost = parallel
	defer v.transport.CloseIdleConnections()
	reading.Go(func() { conn.Close(conn.Pump(conn.Context(), v.messages)) })
	err := work(v)
	if cause := context.Cause(conn.Context()); err != nil && cause != nil {
		return cause
	}
	return err
}

// List returns what home holds at and below a path, and its copy of the rules.
func (h Home) List(ctx context.Context, under protocol.Path, kept bool) (files []protocol.File, rules []byte, err error) {
	l := listing{ask: protocol.List{Under: under, Kept: kept}}
	err = h.persist(ctx, l.complete)
	return l.files, l.rules, err
}

// ListOnce returns all that home serves of the site. It makes one attempt, and waits only so long for a connection.
func (h Home) ListOnce(ctx context.Context, patience time.Duration) ([]protocol.File, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(patience, func() { cancel(errors.New("it does not answer")) })
	conn, err := h.Dialer.Visit(ctx, h.Member.Home, h.Member.Grant)
	timeout.Stop()
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	var l listing
	err = h.run(conn, l.complete)
	return l.files, err
}

// listing gathers the pages of a LIST, over as many visits as that takes.
type listing struct {
	ask   protocol.List
	files []protocol.File
	rules []byte
}

func (l *listing) complete(v *visit) error {
	for {
		page, err := v.list(&l.ask)
		if err != nil {
			return err
		}
		if l.ask.After.Path == "" {
			l.rules = page.Rules
		}
		l.files = append(l.files, page.Files...)
		if !page.More || len(page.Files) == 0 {
			return nil
		}
		l.ask.After = l.files[len(l.files)-1].Entry
	}
}

func (v *visit) list(ask *protocol.List) (*protocol.Files, error) {
	for err := v.conn.Send(ask); ; {
		if err != nil {
			return nil, err
		}
		select {
		case m := <-v.messages:
			if page, ok := m.(*protocol.Files); ok {
				return page, nil
			}
		case <-v.conn.Context().Done():
			err = context.Cause(v.conn.Context())
		}
	}
}

var errNotHeld = errors.New("home no longer holds that version")

// read writes a file's bytes from an offset on.
func (v *visit) read(file protocol.File, offset int64, w io.Writer) error {
	ctx, cancel := context.WithCancel(v.conn.Context())
	defer cancel()
	silence := time.AfterFunc(channel.Silence, cancel)
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, v.conn.URL+protocol.ContentRoute+file.Version.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+v.conn.Welcome.Token)
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	response, err := v.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return fault{errNotHeld}
	case response.StatusCode != http.StatusPartialContent && (response.StatusCode != http.StatusOK || offset > 0):
		return fmt.Errorf("a download was answered with %q", response.Status)
	}
	_, err = io.CopyN(writerFunc(func(p []byte) (int, error) {
		silence.Reset(channel.Silence)
		n, err := w.Write(p)
		if err != nil {
			return n, fault{err}
		}
		return n, nil
	}), response.Body, file.Size-offset)
	return err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
