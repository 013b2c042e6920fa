package relay

import (
	"crypto/rand"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/internal/rtc/signaling"
	"github.com/fieldcast/fieldcast/protocol"
)

// camera is the WHIP session of a site whose device is a phone. It stands in for an agent, and
// sends whether or not anybody watches.
type camera struct {
	*media
	id string
}

// film acts on a phone's signal, for which home has vouched.
func (r *Relay) film(signal protocol.Signal) (protocol.Answer, error) {
	if signal.Action == protocol.ActionOffer {
		return r.takeCamera(signal)
	}
	r.mu.Lock()
	s := r.site(signal.Site)
	c := s.camera
	if c == nil || c.id != signal.Session {
		r.mu.Unlock()
		return protocol.Answer{}, signaling.NoSession()
	}
	if signal.Action == protocol.ActionHangUp {
		defer r.mu.Unlock()
		s.endCamera()
		return protocol.Answer{}, nil
	}
	r.mu.Unlock()
	return c.Patch(signal)
}

// endCamera ends the phone's stream, and does not wait for it to return. The caller holds Relay.mu.
func (s *site) endCamera() {
	s.camera = nil
	s.own.Sources = nil
	s.settle()
}

// expireCamera ends c's stream after some seconds, unless it has ended or stop is called before.
// With 0 seconds it does nothing.
func (r *Relay) expireCamera(s *site, c *camera, seconds int64) (stop func()) {
	if seconds <= 0 {
		return func() {}
	}
	timer := time.AfterFunc(time.Duration(seconds)*time.Second, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if s.camera == c {
			r.Log.Info("a camera's link has expired", "site", s.name)
			s.endCamera()
		}
	})
	return func() { timer.Stop() }
}

// takeCamera makes a new source each time: a new connection has new clocks, and players come again by themselves.
func (r *Relay) takeCamera(signal protocol.Signal) (protocol.Answer, error) {
	tracks, err := rtc.Tracks(signal.SDP)
	if err != nil {
		return protocol.Answer{}, err
	}
	if r.Port == nil {
		return protocol.Answer{}, protocol.Errorf(protocol.CodeNoNeighbor, "this neighbor server carries only feeds: start it with --rtc-listen")
	}
	stream := rtc.NewStream(tracks)
	session, answer, err := r.Port.Receive(stream, signal.SDP, rtc.Intake{Received: new(atomic.Int64), Estimate: true})
	if err != nil {
		return protocol.Answer{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.site(signal.Site)
	if s.own.Epoch <= signal.Camera {
		s.own.Epoch = signal.Camera
		s.declare(protocol.Live{Turn: max(s.own.Turn, s.told.Turn) + 1,
			Sources: []protocol.Source{{ID: protocol.SourceID(rand.Text()[:10]), Name: signal.Name, Kind: protocol.KindStream, Tracks: tracks}}})
	}
	src := s.sources[signal.Name]
	if src == nil || s.own.Epoch != signal.Camera || !s.carried() {
		r.sessions.Go(session.Discard)
		return protocol.Answer{}, protocol.Errorf(protocol.CodeForbidden, "this link was revoked or replaced: ask for a new one")
	}
	c, tag := &camera{id: rand.Text()}, session.Tag()
	src.stream, s.camera = stream, c
	stopExpiry := r.expireCamera(s, c, signal.CameraSeconds)
	c.media = src.run(session, func(cause error) {
		stopExpiry()
		r.Log.Info("camera left", "site", s.name, "cause", cause)
		r.mu.Lock()
		defer r.mu.Unlock()
		if s.camera == c {
			s.camera, s.own.Away = nil, true
			s.settle()
		}
	})
	r.Log.Info("camera connected", "site", s.name)
	return protocol.Answer{Session: c.id, SDP: answer, Tag: tag, ICEServers: r.ICE.issue()}, nil
}
