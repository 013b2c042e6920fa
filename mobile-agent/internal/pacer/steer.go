package pacer

import (
	"math"
	"time"

	"golang.org/x/time/rate"
)

// linger is how long probes go on after uploads last asked to write.
const linger = 2 * time.Second

// Probe returns the number of a probe to send now, or 0, and how long to wait
// before asking again. A wait of 0 means until an upload next asks to write.
func (p *Pacer) Probe(now time.Time) (number uint32, wait time.Duration) {
	if !p.Protecting() {
		return 0, 0
	}
	if now.Sub(p.asked) > linger {
		p.path.rest()
		return 0, 0
	}
	if wait = p.path.probed.Add(p.path.interval()).Sub(now); wait > 0 {
		return 0, wait
	}
	p.noteUnused(now)
	p.probes++
	p.path.send(probe{number: p.probes, sent: now, before: p.sent, debt: p.debt(now), unused: p.unused})
	return p.probes, p.path.interval()
}

// Echo takes the answer to a probe: when it arrived, by the neighbor's clock.
func (p *Pacer) Echo(now time.Time, number uint32, arrived time.Time) {
	if !p.Protecting() || !p.path.hear(now, number, arrived, p.policy.Losing) {
		return
	}
	p.noteUnused(now)
	p.bucket.SetLimitAt(now, rate.Limit(p.path.pace(now, p.sent, p.debt(now))))
	p.bucket.SetBurstAt(now, max(Packet, int(p.path.capacity*(4*tick).Seconds())))
}

// pace returns the rate that brings the standing queue to its aim within the horizon.
//
// An echo is a round trip old. Adding what was sent since, less what the link has
// carried meanwhile, tells the queue as it is now; without that, the rate would go
// on correcting what it has corrected already.
func (h *path) pace(now time.Time, sent int64, debt float64) float64 {
	standing := h.filter(func(e echo) float64 {
		queue := h.queue(e) + float64(sent-e.before)/h.capacity - now.Sub(e.sent).Seconds()
		return max(queue, 0) - debt/h.capacity
	})
	gain := (h.aim(now) - standing) / h.horizon()
	if h.dipping(now) {
		gain = min(gain, -dipTargets*h.target/h.dipLength().Seconds())
	}
	return h.capacity * (1 + max(gain, -0.95))
}

func (h *path) horizon() float64 { return max(leastHorizon, 2*h.interval().Seconds()) }

// aim is the standing queue to make. While none appears the link has more room
// than is thought, and the aim doubles with each round trip. So an overshoot is
// never more than the aim, however long the round trip.
func (h *path) aim(now time.Time) float64 {
	round := h.roundTrip.Seconds() + h.horizon()
	boosted := h.target * math.Exp2(max(h.roomy/round-patience, 0))
	return min(boosted, max(mostAim, 2*h.target))
}
