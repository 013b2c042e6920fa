package live

import (
	"context"
	"fmt"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Record starts or stops the recording of a stream. The choice holds for the name, through
// reconnections and restarts, until a person chooses anew.
func (l *Live) Record(name protocol.Name, on bool) error {
	if err := l.config.Shelf.Ready(); err != nil {
		return err
	}
	l.naming.Lock()
	defer l.naming.Unlock()
	s := l.source(name)
	if s == nil || s.stream == nil {
		return fmt.Errorf("no stream is live as %s", name)
	}
	_, err := l.config.State.ChangeLiveName(name, func(n *state.LiveName) error {
		n.Switch, n.Overruled = &on, &s.request.Record
		n.Switched = time.Now().UnixMilli()
		if s.request.fromSettings {
			n.Overruled = nil
		}
		return nil
	})
	l.update(func() { l.record(s, on) })
	if err != nil {
		return fmt.Errorf("the switch holds only until the stream reconnects, because it cannot be stored: %w", err)
	}
	return nil
}

// record needs l.mu.
func (l *Live) record(s *source, on bool) {
	if !on && s.recording != nil {
		s.recording()
		s.recording = nil
	}
	if !on || s.recording != nil || s.ctx.Err() != nil {
		return
	}
	ctx, stop := context.WithCancel(s.ctx)
	earlier, done, declared := s.recorded, make(chan struct{}), s.Source
	s.recording, s.recorded, s.unwritten = stop, done, nil
	l.workers.Go(func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		l.config.Shelf.Record(ctx, declared, s.stream, func(err error) {
			l.mu.Lock()
			defer l.mu.Unlock()
			if err != nil && s.unwritten == nil {
				l.config.Log.Warn("cannot record", "name", s.Name, "cause", err)
			}
			s.unwritten = err
			s.progress.saved()
		})
	})
}
