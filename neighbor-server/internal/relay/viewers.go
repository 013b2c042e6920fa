package relay

import (
	"context"
	"crypto/rand"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/internal/rtc/signaling"
	"github.com/fieldcast/fieldcast/protocol"
)

type viewer struct {
	session *rtc.Session
	end     context.CancelFunc
}

// Routes mounts /_/watch, /_/whep and /_/feed.
func (r *Relay) Routes(router chi.Router) {
	whep := func(_ *http.Request, signal protocol.Signal) (protocol.Answer, error) { return r.signal(signal) }
	signaling.MountViewers(router, whep, r.serveFeed)
}

// findStream is find for a stream. The caller holds r.mu.
func (r *Relay) findStream(site protocol.Site, name protocol.Name) (*source, error) {
	s, err := r.find(site, name, protocol.KindStream)
	if err == nil && r.port == nil {
		err = protocol.Errorf(protocol.CodeUnsupported, "this neighbor server carries only feeds: start it with --rtc-listen")
	}
	return s, err
}

// signal acts on a viewer's signal, which came directly or through home.
func (r *Relay) signal(signal protocol.Signal) (protocol.Answer, error) {
	if signal.Action == protocol.ActionOffer {
		return r.watch(signal)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s, err := r.findStream(signal.Site, signal.Name)
	if err != nil || s.viewers[signal.Session] == nil {
		return protocol.Answer{}, signaling.NoSession()
	}
	switch v := s.viewers[signal.Session]; signal.Action {
	case protocol.ActionTrickle:
		err = v.session.Trickle(signal.SDP)
	case protocol.ActionHangUp:
		v.end()
		delete(s.viewers, signal.Session)
	default:
		err = protocol.Errorf(protocol.CodeUnsupported, "this neighbor server does not know the action %.40q: upgrade it", signal.Action)
	}
	return protocol.Answer{}, err
}

// watch answers from the declared tracks, so the viewer connects while the agent does.
func (r *Relay) watch(signal protocol.Signal) (protocol.Answer, error) {
	s, err := r.reserve(signal.Site, signal.Name)
	if err != nil {
		return protocol.Answer{}, err
	}
	session, answer, err := r.port.Send(s.stream, signal.SDP)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.viewers--
		return protocol.Answer{}, err
	}
	id := rand.Text()
	ctx, end := context.WithCancel(s.ctx)
	s.viewers[id] = &viewer{session, end}
	r.count(s, +1)
	r.sessions.Go(func() {
		defer end()
		cause := session.Run(ctx)
		r.log.Debug("viewer left", "site", signal.Site, "name", s.Name, "cause", cause)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(s.viewers, id)
		r.viewers--
		r.count(s, -1)
	})
	return protocol.Answer{Session: id, SDP: answer}, nil
}

// reserve takes a place for one more viewer.
func (r *Relay) reserve(site protocol.Site, name protocol.Name) (*source, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, err := r.findStream(site, name)
	if err != nil {
		return nil, err
	}
	if r.viewers >= r.maxViewers {
		return nil, protocol.Errorf(protocol.CodeBusy, "the neighbor server has all the viewers that it can take: try again shortly")
	}
	r.viewers++
	return s, nil
}

func (r *Relay) serveFeed(w http.ResponseWriter, request *http.Request, site protocol.Site, name protocol.Name) error {
	r.mu.Lock()
	s, err := r.find(site, name, protocol.KindFeed)
	if err != nil {
		r.mu.Unlock()
		return err
	}
	r.count(s, +1)
	log := s.log
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.count(s, -1)
	}()
	log.ServeHTTP(w, request)
	return nil
}
