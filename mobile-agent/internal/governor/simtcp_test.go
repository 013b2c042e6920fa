package governor

import (
	"math"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/pacer"
)

const tcpHeader = 52

// flow is a TCP connection with CUBIC, counted in whole segments.
type flow struct {
	*sim
	opens time.Duration
	// writable is nil for another program's connection.
	writable          func()
	unsent, inFlight  int
	partial           int
	window, threshold float64
	// peak was the window at the last loss, which was at cut.
	peak      float64
	cut, trip time.Duration
}

func (s *sim) open(at time.Duration, writable func()) *flow {
	return &flow{sim: s, opens: at, writable: writable, window: 10, threshold: math.Inf(1), trip: s.Link.RoundTrip}
}

func (f *flow) write(segments int) {
	for f.unsent += segments; f.unsent > 0 && f.inFlight < int(f.window); f.unsent-- {
		f.inFlight++
		sent := f.now
		arrival, ok := f.link.Up(sent, pacer.Packet)
		if !ok {
			f.at(sent+f.trip*5/4+time.Duration(max(3-f.inFlight, 0))*f.trip/2, func() { f.lose(sent) })
			continue
		}
		if f.writable != nil {
			f.at(arrival, func() { f.uploaded += pacer.Packet - tcpHeader })
		}
		f.at(arrival+f.Link.RoundTrip/2, func() { f.acknowledge(sent) })
	}
}

func (f *flow) acknowledge(sent time.Duration) {
	f.trip += (f.now - sent - f.trip) / 8
	switch used := float64(f.inFlight); {
	case f.window < f.threshold && 2*used > f.window:
		f.window++
	case used+1 > f.window && sent > f.cut:
		cubic := f.peak + 0.4*math.Pow((f.now-f.cut+f.trip).Seconds()-math.Cbrt(0.75*f.peak), 3)
		f.window += min(max(cubic-f.window, 0.53), f.window/2) / f.window
	}
	f.move(0)
}

func (f *flow) lose(sent time.Duration) {
	if sent > f.cut {
		f.peak, f.cut, f.window = f.window, f.now, max(0.7*f.window, 2)
		f.threshold = f.window
	}
	f.move(1)
}

func (f *flow) move(again int) {
	f.inFlight--
	if f.write(again); f.writable != nil && f.unsent <= 12 {
		f.writable()
	}
}
