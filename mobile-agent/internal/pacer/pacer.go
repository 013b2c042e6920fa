// Package pacer decides when each byte that is not live may go, so that the
// uplink is full and its queue is all but empty.
//
// One token bucket stands for the whole uplink. Live packets never wait, but are
// charged to it; an upload may write when it is not in debt. Probes along the live
// path show the real queue, and steer the bucket's rate.
//
// It is pure logic, fed events and the time, and not safe for concurrent use.
// Sizes and rates are those on the wire, in bytes and bytes a second.
package pacer

import (
	"time"

	"golang.org/x/time/rate"
)

const (
	// Packet is the largest IP packet that the pacer reckons with.
	Packet = 1500
	// LeastMaxRate is the lowest cap under which no server takes a transfer for dead.
	LeastMaxRate = 2000
	// tick is how late a timer may be. An upload writes that much of the link at
	// once, and the bucket saves up a few of them.
	tick = time.Millisecond
	// A trickle of uploads goes on whatever happens: this share of the link, or more
	// for an urgent file, and enough that no server takes the transfer for dead.
	trickleShare, urgentShare = 0.01, 0.1
	leastTrickle              = 1000
)

// Policy is the governor's word to the pacer.
type Policy struct {
	// Protect says to pace uploads while something is live.
	Protect bool
	// MaxRate, unless 0, caps uploads at all times.
	MaxRate float64
	// Urgent says that an urgent file is being sent.
	Urgent bool
	// Losing says that some of what live's sources make does not arrive, and Short
	// that much does not.
	Losing, Short bool
}

// Pacer is for one uplink. Its zero value lets everything go.
type Pacer struct {
	policy  Policy
	ceiling ceiling
	// path is nil while nothing is live.
	path   *path
	bucket *rate.Limiter
	// sent counts all bytes charged.
	sent   int64
	probes uint32
	// asked and admitted are when an upload last did so; waiting says that it was refused.
	asked, admitted time.Time
	waiting         bool
	// unused sums the time, up to charged, for which uploads could have written and did not.
	unused  time.Duration
	charged time.Time
}

// SetPolicy takes effect at once.
func (p *Pacer) SetPolicy(now time.Time, policy Policy) {
	p.policy = policy
	p.ceiling.set(now, policy.MaxRate)
}

// SetLive says whether anything live crosses the uplink. Each time that begins,
// nothing is known of its path.
func (p *Pacer) SetLive(now time.Time, live bool) {
	if !live {
		p.path = nil
	} else if p.path == nil {
		p.path, p.bucket, p.charged = newPath(firstCapacity), rate.NewLimiter(firstCapacity, Packet), now
	}
}

// Protecting reports whether uploads are paced for live's sake.
func (p *Pacer) Protecting() bool { return p.path != nil && p.policy.Protect }

// Quantum is the most that an upload should write at once, or 0 if uploads need not ask.
func (p *Pacer) Quantum() int {
	quantum := p.ceiling.quantum
	if p.Protecting() {
		if paced := max(Packet, int(p.path.capacity*tick.Seconds())); quantum == 0 || paced < quantum {
			return paced
		}
	}
	return quantum
}

// Charge records bytes that go now. Live ones and short messages need no Admit first.
func (p *Pacer) Charge(now time.Time, size int) {
	if p.sent += int64(size); !p.Protecting() {
		return
	}
	p.noteUnused(now)
	for burst := p.bucket.Burst(); size > 0; size -= burst {
		p.bucket.ReserveN(now, min(size, burst))
	}
}

// Admit lets an upload write size bytes now, or returns how long to wait before it
// asks again. An echo may shorten that wait.
func (p *Pacer) Admit(now time.Time, size int) (wait time.Duration) {
	p.asked, wait = now, p.ceiling.wait(now, size)
	if p.Protecting() {
		p.noteUnused(now)
		trickle := p.admitted.Add(seconds(float64(size) / p.trickle())).Sub(now)
		wait = max(wait, min(p.turn(now), trickle))
	}
	if p.waiting = wait > 0; p.waiting {
		return wait
	}
	p.admitted = now
	p.ceiling.take(now, size)
	return 0
}

// turn is how long it is until the link has room.
func (p *Pacer) turn(now time.Time) time.Duration {
	if p.hold(now) != "" {
		return p.path.interval()
	}
	return seconds(p.debt(now) / float64(p.bucket.Limit()))
}

// hold names the reason, if there is one, why uploads must not write at all.
func (p *Pacer) hold(now time.Time) Reason {
	switch {
	case p.path.overdue(now):
		return Overdue
	case p.path.draining(now):
		return Measuring
	case p.policy.Short && now.Sub(p.path.queued) > explains:
		return Dropping
	}
	return ""
}

func (p *Pacer) trickle() float64 {
	if p.policy.Urgent {
		return max(urgentShare*p.path.capacity, 2*leastTrickle)
	}
	return max(trickleShare*p.path.capacity, leastTrickle)
}

func (p *Pacer) debt(now time.Time) float64 { return max(-p.bucket.TokensAt(now), 0) }

// noteUnused comes before each change to the bucket.
func (p *Pacer) noteUnused(now time.Time) {
	room := float64(p.bucket.Burst()) - p.bucket.TokensAt(p.charged)
	if !p.waiting && p.hold(now) == "" {
		p.unused += max(now.Sub(p.charged)-seconds(room/float64(p.bucket.Limit())), 0)
	}
	p.charged = now
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
