package live

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/internal/rtc/signaling"
	"github.com/fieldcast/fieldcast/protocol"
)

// drainTimeout bounds the wait for a feed's last lines to reach the neighbor.
const drainTimeout = 5 * time.Second

var errEnded = errors.New("the publisher ended it")

// Routes mounts WHIP at /whip/NAME, and POST /feed/NAME, whose body is the lines.
// admit decides who may use them. A page of any origin may ask, as WHIP requires.
func (l *Live) Routes(r chi.Router, admit func(http.Handler) http.Handler) {
	signaling.Mount(r.With(signaling.AnyOrigin, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodOptions {
				next.ServeHTTP(w, r) // A browser sends no token with this.
			} else {
				admit(next).ServeHTTP(w, r)
			}
		})
	}), "/whip/{name}", l.whip)
	r.With(admit).Post("/feed/{name}", l.takeFeed)
}

// requestOf reads a publisher's query. Anything that may mean private is taken to mean it, whereas
// public must be said exactly.
func requestOf(r *http.Request) Request {
	query := r.URL.Query()
	isSet := func(flag string) bool {
		on, _ := strconv.ParseBool(cmp.Or(query.Get(flag), "true")) // Any other value is no clear yes.
		return on && query.Has(flag)
	}
	declined := slices.Contains([]string{"0", "false", "no", "off"}, strings.ToLower(query.Get("record")))
	request := Request{Audience: Unstated, Record: query.Has("record") && !declined, Anew: isSet("anew")}
	if strings.Contains(strings.ToLower(r.URL.RawQuery), "private") {
		request.Audience = Private
	} else if isSet("public") {
		request.Audience = Public
	}
	return request
}

func (l *Live) whip(r *http.Request, signal protocol.Signal) (protocol.Answer, error) {
	if signal.Action == protocol.ActionOffer {
		return l.takeStream(r, signal)
	}
	s := l.source(signal.Name)
	switch {
	case s == nil || s.session == nil || s.secret != signal.Session || s.ctx.Err() != nil:
		return protocol.Answer{}, signaling.NoSession()
	case signal.Action == protocol.ActionTrickle:
		return s.session.Patch(signal)
	}
	s.end(errEnded)
	return protocol.Answer{}, nil
}

func (l *Live) takeStream(r *http.Request, signal protocol.Signal) (protocol.Answer, error) {
	tracks, err := rtc.Tracks(signal.SDP)
	if err != nil {
		return protocol.Answer{}, err
	}
	port, err := rtc.Listen(net.JoinHostPort(mediaHost(r), "0"), rtc.Public{})
	if err != nil {
		return protocol.Answer{}, err
	}
	s := &source{
		Source: protocol.Source{Name: signal.Name, Kind: protocol.KindStream, Tracks: tracks}, request: requestOf(r),
		stream: rtc.NewStream(tracks), secret: rand.Text(),
	}
	var answer string
	if s.session, answer, err = port.Receive(s.stream, signal.SDP, rtc.Intake{Received: &s.received}); err == nil {
		if err = l.publish(s); err != nil {
			s.session.Discard()
		}
	}
	if err != nil {
		port.Close()
		return protocol.Answer{}, err
	}
	go func() {
		err := s.session.Run(s.ctx)
		port.Close()
		l.withdraw(s, err)
	}()
	return protocol.Answer{Session: s.secret, SDP: answer, Tag: s.session.Tag()}, nil
}

// mediaHost is where an encoder's media is taken: at the address that its request
// came to. A browser gets all of the host's, since some will not send to loopback.
func mediaHost(r *http.Request) string {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if !ok || r.Header.Get("Origin") != "" {
		return ""
	}
	return local.AddrPort().Addr().Unmap().String()
}

// takeFeed answers when the body has ended and its last lines have left.
func (l *Live) takeFeed(w http.ResponseWriter, r *http.Request) {
	// Otherwise net/http holds a refusal back until more of the body has come.
	w.Header().Set("Connection", "close")
	_, name, err := signaling.Target(r)
	s := &source{Source: protocol.Source{Name: name, Kind: protocol.KindFeed}, request: Request{Audience: requestOf(r).Audience}}
	if err == nil {
		err = l.publish(s)
	}
	if err == nil {
		err = fill(w, r, s)
		s.log.Close()
		l.drain(s)
		l.withdraw(s, cmp.Or(err, errEnded))
	}
	if err != nil {
		signaling.Refuse(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// fill reads the body into the feed until either ends.
func fill(w http.ResponseWriter, r *http.Request, s *source) error {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(s.ctx, func() {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now()) // Failing that, the body ends when the server does.
		close(interrupted)
	})
	err := s.log.Fill(r.Body)
	if !stop() {
		<-interrupted
		return context.Cause(s.ctx)
	}
	return err
}

// drain waits, while a feed is watched, until the neighbor has its last line.
func (l *Live) drain(s *source) {
	progress := func() (watched, delivered bool) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.carrier != nil {
			watched, delivered = l.carrier.wants(s.ID), l.carrier.confirmed[s.ID] >= s.log.Next()
		}
		return watched || l.watches[s.ID] != nil, delivered
	}
	watched, delivered := progress()
	if !watched {
		l.config.Log.Warn("the feed has ended with nobody reading; its lines are not kept", "name", s.Name)
	}
	ctx, release := context.WithTimeout(s.ctx, drainTimeout)
	defer release()
	for ; watched && !delivered && ctx.Err() == nil; watched, delivered = progress() {
		backoff.Sleep(ctx, tick/4)
	}
}
