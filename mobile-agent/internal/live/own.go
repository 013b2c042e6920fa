package live

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/fieldcast/fieldcast/internal/feed"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Own is a source that the agent fills by itself.
type Own struct {
	// A stream has the first two, and a feed the third.
	Stream   *rtc.Stream
	Received *atomic.Int64
	Log      *feed.Log
	// Private says that only those with a link can watch.
	Private bool
	// State is where the publisher may keep what it must remember about the name.
	State *state.State
	// Wanted reports whether it is watched or recorded.
	Wanted func() bool
}

// Publish has a source live until fill returns. The context of that ends also if another publisher takes the name.
func (l *Live) Publish(ctx context.Context, declared protocol.Source, request Request, fill func(context.Context, Own) error) error {
	request.fromSettings = true
	s := &source{Source: declared, request: request}
	if s.Kind == protocol.KindStream {
		s.stream = rtc.NewStream(s.Tracks)
	}
	if err := l.publish(s); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { s.end(errEnded) })()
	err := fill(s.ctx, Own{s.stream, &s.received, s.log, s.Private, l.config.State, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.watches[s.ID] != nil || s.nearby > 0 || s.recording != nil
	}})
	if err = cmp.Or(context.Cause(s.ctx), err, errEnded); s.log != nil {
		s.log.Close()
	}
	l.withdraw(s, err)
	return err
}

// Has reports whether a name is live.
func (l *Live) Has(name protocol.Name) bool { return l.source(name) != nil }
