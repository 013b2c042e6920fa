package live

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/protocol"
)

// watch is the one copy of a source that crosses the uplink while it is wanted.
type watch struct {
	source *source
	ctx    context.Context
	stop   context.CancelFunc
	sender sync.WaitGroup
	// viewers is guarded by Live.mu.
	viewers int
	// produced returns the bytes that the source has had to send since the start.
	produced func() int64
	// confirmed is the number after that of a feed's latest line at the neighbor;
	// receipt says that it has moved.
	confirmed atomic.Int64
	receipt   chan struct{}
}

func (s *session) watch(source *source) *watch {
	w := &watch{source: source, receipt: make(chan struct{}, 1)}
	w.ctx, w.stop = context.WithCancel(source.ctx)
	if source.Kind == protocol.KindStream {
		before := source.received.Load()
		w.produced = func() int64 { return source.received.Load() - before }
		w.sender.Go(func() { s.pushStream(w.ctx, source) })
		return w
	}
	reader := source.log.Reader()
	w.produced = reader.Due
	w.sender.Go(func() {
		reader.Forward(w.ctx, func(first int64, lines []string) error {
			return s.conn.SendBulk(&protocol.Lines{Source: source.ID, First: first, Lines: lines})
		})
	})
	return w
}

// pushStream keeps a media connection to the neighbor until ctx ends. It tries
// UDP alone first, since TCP turns every loss into a stall.
func (s *session) pushStream(ctx context.Context, source *source) {
	uplink := rtc.Uplink{Signal: func(ctx context.Context, offer string) (string, error) {
		answer, err := s.caller.Call(ctx, protocol.Signal{Action: protocol.ActionOffer, Name: source.Name, SDP: offer})
		return answer.SDP, err
	}}
	backoff.Forever(ctx, s.config.Dialer.Random, func() bool {
		var err error
		if uplink.Socket, err = (&net.ListenConfig{}).ListenPacket(ctx, "udp", ":0"); err == nil {
			if uplink.Gauge = s.probes; uplink.TCP {
				uplink.Gauge = chargedGauge{s.probes, s.config.Account}
			} else {
				uplink.Socket = s.config.Account.OnSocket(uplink.Socket)
			}
			err = rtc.Push(ctx, source.stream, uplink)
		}
		unreachable := errors.Is(err, rtc.ErrUnreachable)
		switch {
		case ctx.Err() != nil:
		case unreachable && uplink.TCP:
			s.config.Log.Warn("media does not reach the neighbor by UDP or TCP: check its --rtc-listen port and --public-ip", "name", source.Name)
		case unreachable:
			s.config.Log.Warn("media does not reach the neighbor by UDP; trying TCP too", "name", source.Name)
		default:
			s.config.Log.Warn("the stream to the neighbor broke; trying again", "name", source.Name, "cause", err)
		}
		uplink.TCP = unreachable
		return true
	})
}

// chargedGauge counts media that may go by TCP, whose socket pion opens for itself.
type chargedGauge struct {
	rtc.Gauge
	account budget.Account
}

func (g chargedGauge) Charge(size int) {
	g.Gauge.Charge(size)
	g.account.ChargeTCP(size)
}
