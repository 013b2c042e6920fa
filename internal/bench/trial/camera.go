package trial

import (
	"context"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/bench/testbed"
	"github.com/fieldcast/fieldcast/internal/linkmodel"
	"github.com/fieldcast/fieldcast/internal/rtcpeer"
)

const (
	// keyframeEvery counts frames. The delays of a stream alone fall into ranks: the
	// keyframes, the frames just after them, and so on. At 60, three ranks are just 5%
	// of the frames, and p95 jumps between the third and the fourth. At 50 it lies in
	// the middle of the third, whatever the link.
	keyframeEvery = 50
	// packetOverhead is IP, UDP, RTP and SRTP's tag.
	packetOverhead = 20 + 8 + 12 + 16
)

// camera makes frames on a fixed schedule, and keeps what became of them.
type camera struct {
	// rate is the stream's on the wire.
	rate float64
	// out leads to the publisher. While there is none, frames are lost.
	out chan rtcpeer.Frame

	mu sync.Mutex
	// start is the schedule's, and first the number of its first frame.
	start  time.Time
	first  int
	frames []linkmodel.Frame
	// latest is when the latest frame to arrive was sent.
	latest time.Duration
}

func newCamera(rate float64) *camera {
	return &camera{rate: rate, out: make(chan rtcpeer.Frame), start: time.Now()}
}

// restart begins the schedule anew, so that every run has the same frames at the same times.
func (c *camera) restart(start time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.start, c.first, c.frames, c.latest = start, c.first+len(c.frames), nil, 0
}

func (c *camera) run(ctx context.Context) {
	for ctx.Err() == nil {
		frame, wait := c.next()
		if wait > 0 {
			_ = testbed.SleepUntil(ctx, time.Now().Add(wait))
			continue
		}
		select {
		case c.out <- frame:
		case <-time.After(time.Second / rtcpeer.FrameRate / 2):
		}
	}
}

// next returns the frame that is due, or how long to wait for it.
func (c *camera) next() (frame rtcpeer.Frame, wait time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := len(c.frames)
	due := time.Duration(n) * time.Second / rtcpeer.FrameRate
	if wait = time.Until(c.start.Add(due)); wait > 0 {
		return frame, wait
	}
	c.frames = append(c.frames, linkmodel.Frame{Sent: due, Lost: true})
	size, key := c.rate/rtcpeer.FrameRate*keyframeEvery/(keyframeEvery-1+rtcpeer.KeyframeWeight), n%keyframeEvery == keyframeEvery/2
	if key {
		size *= rtcpeer.KeyframeWeight
	}
	return rtcpeer.WireFrame(c.first+n, int(size), packetOverhead, key), 0
}

// arrived is told of each whole frame at the viewer.
func (c *camera) arrived(number int, sent time.Time) {
	delay := time.Since(sent)
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := number - c.first; n >= 0 && n < len(c.frames) && c.frames[n].Lost {
		c.frames[n].Delay, c.frames[n].Lost = delay, false
		c.latest = max(c.latest, c.frames[n].Sent)
	}
}

// seen reports whether a frame that was sent after t has arrived.
func (c *camera) seen(t time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.latest > t
}

// record returns the scenario's frames. The lost ones before the first to arrive
// had no viewer yet, and are left out until the warm-up ends.
func (c *camera) record(s linkmodel.Scenario) (frames []linkmodel.Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.frames {
		if f.Sent < s.Length && (len(frames) > 0 || !f.Lost || f.Sent >= s.WarmUp) {
			frames = append(frames, f)
		}
	}
	return frames
}
