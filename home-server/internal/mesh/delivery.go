package mesh

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/priority"
	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// deliveryLanes is how many connections one errand may use.
	deliveryLanes = 4
	stepEvery     = 100 * time.Millisecond
	// A peer is taken to receive firstRate bytes a second until it is measured. Small pieces cost it a sync each.
	firstRate = 2e6
)

var errWithdrawn = protocol.Errorf(protocol.CodeNotFound, "the version is no longer to be had here")

// delivery is the sending end of an errand. It runs the transfers as an agent does.
type delivery struct {
	relayed
	site       protocol.Site
	dispatcher *update.Dispatcher
	sender     *update.Sender
}

func (l *link) deliver(m *protocol.SendMe) error {
	const longestToken = 100
	if !l.shares(m.Site) {
		return errNotShared(m.Site)
	}
	l.mu.Lock()
	d := l.deliveries[m.Token]
	switch l.busy = time.Now(); {
	case len(m.Versions) == 0:
		delete(l.deliveries, m.Token)
	case len(m.Versions) > protocol.MaxEntries || len(m.Token) > longestToken || d == nil && len(l.deliveries) == mostErrands:
		l.mu.Unlock()
		return protocol.Errorf(protocol.CodeTooLarge, "a link has at most %d errands, and a SENDME %d versions", mostErrands, protocol.MaxEntries)
	case d == nil:
		d = l.startDelivery(m)
	}
	l.mu.Unlock()
	if d != nil && len(m.Versions) == 0 {
		d.stop()
	} else if d != nil {
		d.pass(m)
	}
	return nil
}

func (l *link) startDelivery(m *protocol.SendMe) *delivery {
	d := &delivery{relayed: l.relayed(m.Token), site: m.Site, dispatcher: update.NewDispatcher(priority.PerByte)}
	rate, _ := l.rates.LoadOrStore(l.peer.Grant.Name, firstRate)
	d.sender = update.NewSender(update.Config{Conn: d.relayed, URL: l.dataURL, Token: m.Token, Transport: l.transport, Dispatcher: d.dispatcher, Guess: rate.(float64),
		Open: d.open, Started: func([]update.Request) error { return nil }, Finished: d.finished, Log: slog.New(slog.DiscardHandler)})
	l.deliveries[m.Token] = d
	l.workers.Go(func() {
		if err := d.run(); d.ctx.Err() == nil {
			l.stop(l.worded(err))
		}
		l.rates.Store(l.peer.Grant.Name, d.sender.NextGuess())
		_ = d.sender.Close() // It has nothing to save.
	})
	return d
}

func (d *delivery) run() (err error) {
	for err == nil {
		var tick <-chan time.Time
		if d.dispatcher.Busy() {
			tick = time.After(stepEvery)
		}
		select {
		case m := <-d.inbox:
			err = d.handle(m)
		case <-d.sender.Wake():
		case <-tick:
		case <-d.ctx.Done():
			return nil
		}
		if err == nil && len(d.inbox) == 0 {
			err = d.sender.Step(time.Now(), deliveryLanes)
		}
	}
	return err
}

func (d *delivery) handle(m protocol.Message) error {
	switch m := m.(type) {
	case *protocol.Stats:
		d.sender.Progress(time.Now(), m.Progress...)
	case *protocol.Offset:
		d.sender.Offset(time.Now(), m)
	case *protocol.SendMe:
		return d.queue(m)
	}
	return nil
}

func (d *delivery) queue(m *protocol.SendMe) error {
	var gone []protocol.Version
	for _, v := range m.Versions {
		g, err := d.give(v)
		old, queued := d.dispatcher.Request(g.Path)
		switch {
		case err != nil:
			return err
		case g.ID == 0 || queued && old.Version.Compare(v) > 0:
			gone = append(gone, v)
			continue
		case !queued || old.Version != v:
			old = update.Request{Entry: protocol.Entry{Path: g.Path, Version: v, Size: g.Size, Digest: g.Digest}}
			// The peer may hold a part of a large file, from whichever holder, and says so before any is sent.
			old.Doubted = g.Size > protocol.MaxPieceBytes
		}
		old.Accesses, old.Updates, old.Awaited = g.Accesses, g.Updates, m.Awaited
		d.dispatcher.Put(old)
	}
	return d.withdraw(gone)
}

// give goes by the peer's trust alone, so that a mirror which has lost its own can hand on what it owes.
func (d *delivery) give(v protocol.Version) (catalog.Giving, error) {
	return d.link.Catalog.Give(d.site, v, d.link.peer.Grant.Trusted)
}

func (d *delivery) withdraw(versions []protocol.Version) error {
	answer := &protocol.Offset{}
	for _, v := range versions {
		answer.Files = append(answer.Files, protocol.FileOffset{Version: v, Verdict: protocol.VerdictRefused, Error: errWithdrawn})
	}
	if answer.Files == nil {
		return nil
	}
	return d.Send(answer)
}

type source struct {
	*blob.Reader
	release func()
}

func (s source) Close() error {
	defer s.release()
	return s.Reader.Close()
}

// open is called for each piece, so a file that becomes private stops on its way.
func (d *delivery) open(r update.Request) (update.Source, error) {
	g, err := d.give(r.Version)
	if err != nil || g.ID == 0 {
		return nil, cmp.Or[error](err, errWithdrawn)
	}
	c := d.link.Catalog
	return source{d.link.Blobs.Reader(d.site, c.Layout(g.Content)), c.Pin(g.Content)}, nil
}

func (d *delivery) finished(outcomes []update.Outcome) error {
	var gone []protocol.Version
	for _, o := range outcomes {
		switch queued, _ := d.dispatcher.Request(o.Path); {
		case o.Err == nil || queued.Version != o.Version:
		case protocol.CodeOf(o.Err) == protocol.CodeNotFound && (o.Verdict == protocol.VerdictRefused || errors.Is(o.Err, errWithdrawn)):
			d.dispatcher.Remove(o.Path)
			gone = append(gone, o.Version)
		case protocol.CodeOf(o.Err) == protocol.CodeMismatch:
			d.link.Log.Error("a file does not have its digest: run `home-server check`", "site", d.site, "path", o.Path)
			d.dispatcher.Remove(o.Path)
			gone = append(gone, o.Version)
		}
	}
	return d.withdraw(gone)
}
