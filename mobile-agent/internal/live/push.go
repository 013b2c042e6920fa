package live

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// A new connection waits this long for a new keyframe before it begins with the
	// last one, or seamlessWait if the connection before it still works.
	keyframeWait, seamlessWait = 250 * time.Millisecond, 3 * time.Second
	// UDP is tried alone for udpWait and udpTrips round trips, since TCP turns every
	// loss into a stall. From TCP it is tried again at pauses that double.
	udpWait, udpTrips           = time.Second, 8
	firstUDPPause, lastUDPPause = 2 * time.Second, 16 * time.Second
	// silentMedia, with two round trips, is how long media may go unacknowledged while
	// the control channel works.
	silentMedia = time.Second
	// The pause after a connection that failed at once doubles between these.
	firstPushPause, lastPushPause = 250 * time.Millisecond, 4 * time.Second
)

// pushes are a stream's connections: the one that carries it, and one to take over.
type pushes struct {
	current, next *push
	// notBefore is when the next may start, and pause how long the last wait was.
	notBefore time.Time
	pause     time.Duration
	// trouble, unless empty, says why no connection can be made.
	trouble string
	// tcp says that UDP alone has failed. It is tried again at udpAt.
	tcp      bool
	udpAt    time.Time
	udpPause time.Duration
}

// push is one WebRTC connection to a neighbor. Live.mu guards its flags.
type push struct {
	session *session
	gauge   *gauge
	stop    context.CancelFunc
	// mayTCP says that TCP was allowed, and overTCP that it was chosen.
	mayTCP, began, overTCP bool
	// failure is set when it has ended.
	failure error
}

func (p *push) cancel() {
	if p != nil {
		p.stop()
	}
}

// works reports whether media gets through, as far as can be told.
func (p *push) works(now time.Time) bool {
	if p == nil {
		return false
	}
	since := p.gauge.silentSince()
	if since.IsZero() {
		return true
	}
	if p.session != p.session.carrier {
		return now.Sub(since) < keyframeWait+2*p.session.Latest()
	}
	// An outage of the whole link is no fault of this connection's.
	return min(now.Sub(since), now.Sub(p.session.trusted)) < silentMedia+2*p.session.Latest()
}

// keepPushing keeps a stream flowing to the carrier. Each new connection is made
// before the old one is let go.
func (l *Live) keepPushing(now time.Time, w *watch) {
	l.reap(now, w)
	s := l.carrier
	if w.next != nil && w.next.session != s {
		w.next.stop()
		w.next = nil
	}
	if w.next != nil || !s.healthy() || !s.knows(w.source.ID) || now.Before(w.notBefore) {
		return
	}
	switch {
	case !w.current.works(now):
		w.next = l.push(s, w.source, w.tcp, keyframeWait)
	case w.current.session != s:
		if s.wants(w.source.ID) {
			w.next = l.push(s, w.source, w.tcp, seamlessWait)
		}
	case w.current.overTCP && now.After(w.udpAt):
		w.next = l.push(s, w.source, false, seamlessWait)
	}
}

// reap acts on connections that have begun or ended.
func (l *Live) reap(now time.Time, w *watch) {
	log := l.config.Log.With("name", w.source.Name)
	if p := w.next; p != nil && p.began {
		if w.current.cancel(); p.overTCP && (w.current == nil || !w.current.overTCP) {
			log.Warn("media goes by TCP, because UDP does not reach the neighbor")
		} else if !p.overTCP && w.current != nil && w.current.overTCP {
			log.Info("media goes by UDP again")
		}
		w.current, w.next, w.tcp, w.pause = p, nil, p.overTCP, 0
		w.trouble = ""
		w.udpPause, w.udpAt = firstUDPPause, now.Add(firstUDPPause)
	}
	if p := w.current; p != nil && p.failure != nil {
		if w.source.ctx.Err() == nil {
			log.Warn("the stream to the neighbor broke; trying again", "cause", p.failure)
		}
		w.current, w.notBefore = nil, now.Add(firstPushPause)
	}
	p := w.next
	if p == nil || p.failure == nil {
		return
	}
	w.next = nil
	unreachable := errors.Is(p.failure, rtc.ErrUnreachable)
	if unreachable && !p.mayTCP {
		w.udpPause = min(2*w.udpPause, lastUDPPause)
		w.tcp, w.udpAt = true, now.Add(w.udpPause)
		return
	}
	w.trouble = "the neighbor does not take the stream; trying again"
	if unreachable {
		w.trouble = "media does not reach the neighbor by UDP or TCP: check its --rtc-listen port and --public-ip"
	}
	if w.pause == 0 {
		log.Warn(w.trouble, "cause", p.failure)
	}
	w.pause = min(max(2*w.pause, firstPushPause), lastPushPause)
	w.notBefore = now.Add(w.pause)
}

// push starts a connection.
func (l *Live) push(s *session, source *source, tcp bool, patience time.Duration) *push {
	ctx, stop := context.WithCancel(source.ctx)
	p := &push{session: s, stop: stop, mayTCP: tcp}
	p.gauge = &gauge{meter: s.meter, sending: func(size int) {
		// pion opens a socket for TCP by itself, so its bytes are reckoned here.
		if s.sending.Store(true); tcp {
			l.config.Video.ChargeTCP(size)
		}
	}}
	uplink := rtc.Uplink{Gauge: p.gauge, Patience: patience, Began: func(overTCP bool) {
		l.update(func() { p.began, p.overTCP = true, overTCP })
	}}
	uplink.Signal = func(ctx context.Context, offer string) (string, error) {
		answer, err := s.caller.Call(ctx, protocol.Signal{Action: protocol.ActionOffer, Name: source.Name, SDP: offer})
		return answer.SDP, err
	}
	if uplink.TCP = tcp; !tcp {
		uplink.Timeout = udpWait + udpTrips*s.Latest()
	}
	l.workers.Go(func() {
		defer stop()
		var err error
		if uplink.Socket, err = (&net.ListenConfig{}).ListenPacket(ctx, "udp", ":0"); err == nil {
			if !tcp {
				uplink.Socket = l.config.Video.OnSocket(uplink.Socket)
			}
			err = rtc.Push(ctx, source.stream, uplink)
		}
		l.update(func() { p.failure = err })
	})
	return p
}
