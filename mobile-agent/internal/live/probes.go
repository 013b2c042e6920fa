package live

import (
	"slices"
	"sync"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/uplink"
	"github.com/fieldcast/fieldcast/protocol"
)

// probes sends the uplink's probes the way that live goes: with a stream's media if
// any flows, and otherwise on the control channel, with the feeds. It is an rtc.Gauge.
type probes struct {
	*uplink.Uplink
	conn *channel.Conn

	mu    sync.Mutex
	paths []*func(uint32)
}

func (p *probes) Offer(path func(number uint32)) (withdraw func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.paths = append(p.paths, &path)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.paths = slices.DeleteFunc(p.paths, func(offered *func(uint32)) bool { return offered == &path })
	}
}

func (p *probes) send(number uint32) {
	path := func(number uint32) { _ = p.conn.Send(&protocol.Probe{Number: number}) } // Receive reports a channel that has ended.
	p.mu.Lock()
	if len(p.paths) > 0 {
		path = *p.paths[0]
	}
	p.mu.Unlock()
	path(number)
}
