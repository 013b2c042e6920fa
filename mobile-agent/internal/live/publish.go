package live

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/fieldcast/fieldcast/internal/feed"
	"github.com/fieldcast/fieldcast/protocol"
)

// publish adds s, whose publisher must then call withdraw. It takes the name from
// an earlier publisher, which may well have crashed without a word.
func (l *Live) publish(s *source) error {
	l.naming.Lock()
	defer l.naming.Unlock()
	if err := l.config.Shelf.Ready(); err != nil && s.request.Record {
		return protocol.Errorf(protocol.CodeUnsupported, "%v", err)
	}
	recorded, err := l.decide(s)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	earlier := l.sources[s.Name]
	switch {
	case l.ctx.Err() != nil:
		return context.Cause(l.ctx)
	case earlier != nil:
		earlier.end(protocol.Errorf(protocol.CodeReplaced, "another publisher has taken the name %s: give each a name of its own", s.Name))
	case len(l.sources) == protocol.MaxSources:
		return protocol.Errorf(protocol.CodeBusy, "a site has at most %d streams and feeds: end one first", protocol.MaxSources)
	}
	s.ID = protocol.SourceID(rand.Text()[:10])
	if s.Kind == protocol.KindFeed {
		s.log = feed.NewLog(s.ID)
	}
	s.ctx, s.end = context.WithCancelCause(l.ctx)
	if len(l.neighbors) > 0 {
		s.protected = time.Now().Add(opening)
	}
	l.sources[s.Name] = s
	l.workers.Add(1)
	l.record(s, recorded)
	l.changed.Wake()
	l.announce(s, recorded)
	return nil
}

// announce logs that s is live, and warns of whatever differs from its publisher's request.
func (l *Live) announce(s *source, recorded bool) {
	log := l.config.Log.With("name", s.Name)
	log.Info("live", "kind", s.Kind, "private", s.Private)
	if warning := l.audienceWarning(s); warning != "" {
		log.Warn(warning)
	}
	switch {
	case recorded && !s.request.Record:
		log.Warn("it is recorded, because Record was switched on in the console: switch that off, or give --no-record")
	case !recorded && s.request.Record:
		log.Warn("it is not recorded, because Record was switched off in the console: switch that on again")
	}
}

func (l *Live) withdraw(s *source, cause error) {
	defer l.workers.Done()
	l.update(func() {
		s.end(cause)
		if l.sources[s.Name] == s {
			delete(l.sources, s.Name)
		}
	})
	l.config.Log.Info("no longer live", "name", s.Name, "cause", context.Cause(s.ctx))
}
