package pacer

import (
	"math"
	"time"
)

// baseline is the one-way delay with no queue. It is the least seen, but clocks
// drift and routes change, so it is looked at anew in every epoch.
type baseline struct {
	base float64
	// mark is the base when it last rose or made uploads pause, and raised is by how
	// much it stands above the lowest that it has been.
	mark, raised float64
	// heard is when the first echo came, and settled says that one sent after it has.
	heard   time.Time
	settled bool
	// drain is the time until which uploads pause, because the base was still falling.
	drain time.Time
	// least and leastBefore are the least delays of this epoch and the last.
	epoch              time.Time
	least, leastBefore float64
}

// draining reports whether uploads must pause for a queue that was there before
// the first probe, and so passes for part of the base.
func (h *path) draining(now time.Time) bool { return !h.settled || now.Before(h.drain) }

// dipping says that uploads ease off, as they do at the start of each epoch, so
// that some probes find the queue empty.
func (h *path) dipping(now time.Time) bool { return h.settled && now.Sub(h.epoch) < h.dipLength() }

func (h *path) dipLength() time.Duration { return seconds(3 * h.horizon()) }

func (h *path) rebase(now time.Time, e echo, losing bool) {
	if h.heard.IsZero() {
		h.baseline = baseline{base: e.up, mark: e.up, heard: now, epoch: now.Add(-h.dipLength()), least: e.up, leastBefore: math.Inf(-1)}
	}
	h.settled = h.settled || e.sent.After(h.heard)
	h.raised = max(h.raised-max(h.base-e.up, 0), 0)
	if fall := h.mark - e.up; fall > fallTargets*h.target {
		pause := seconds(min(2*fall, 1))
		if h.raised > h.target {
			// That may have been another program's queue. Pause until probes show whether it goes on falling.
			pause = max(pause, h.roundTrip+2*h.interval())
		}
		h.mark, h.drain = e.up, now.Add(pause)
	}
	h.base, h.least = min(h.base, e.up), min(h.least, e.up)
	if now.Sub(h.epoch) < max(seconds(leastEpoch), 4*h.roundTrip, 4*h.dipLength()) {
		return
	}
	// A queue would have moved, unless it is a full buffer, which loses packets.
	if math.Abs(h.least-h.leastBefore) < h.target && !losing {
		risen := min(h.least, h.leastBefore) - h.base
		h.base, h.roundTrip = h.base+risen, now.Sub(e.sent)-seconds(h.queue(e)-risen)
		h.mark, h.raised = h.base, h.raised+risen
	}
	h.epoch, h.least, h.leastBefore = now, math.Inf(1), h.least
}
