package pacer

import (
	"math"
	"slices"
	"time"
)

const (
	// firstCapacity is what is assumed of a link until it shows more or less.
	firstCapacity = 32_000
	leastCapacity = 4_000
	// ProbeBytes is about what a probe takes on the wire.
	ProbeBytes                  = 64
	leastInterval, mostInterval = 20 * time.Millisecond, 200 * time.Millisecond
	// remembered bounds the echoes that are kept, and unanswered the probes.
	remembered, unanswered = 64, 512
	// explains is how long after a queue a shortfall of live is put down to it.
	explains = 4 * time.Second
)

// probe is how things stood when one was sent.
type probe struct {
	number uint32
	sent   time.Time
	// before counts the bytes sent before it. debt is how many of them should still be queued.
	before int64
	debt   float64
	unused time.Duration
	dip    bool
}

// echo is a probe that was answered. Its times are in seconds, and off by the
// difference between the two clocks.
type echo struct {
	probe
	arrived, up, down float64
}

// path is what probes have shown of the way to the neighbor. Its delays are in seconds.
type path struct {
	baseline
	origin, probed time.Time
	waiting        []probe
	echoes         []echo
	roundTrip      time.Duration

	capacity float64
	// target is the least queue that can be told from noise.
	target float64
	// roomy is how long uploads have sent all that they may without making a queue.
	roomy float64
	// queued is when there last was a long one.
	queued time.Time
}

func newPath(capacity float64) *path {
	return &path{capacity: capacity, target: leastTarget, roomy: math.MaxInt16}
}

// rest forgets what grows stale without probes.
func (h *path) rest() { *h = *newPath(h.capacity) }

func (h *path) interval() time.Duration {
	return min(max(seconds(ProbeBytes/(probeShare*h.capacity)), leastInterval), mostInterval)
}

func (h *path) send(p probe) {
	if h.origin.IsZero() {
		h.origin = p.sent
	}
	p.dip, h.probed = h.dipping(p.sent), p.sent
	h.waiting = append(h.waiting[max(len(h.waiting)-unanswered, 0):], p)
}

// hear reports whether the echo is news. Probes before it are lost.
func (h *path) hear(now time.Time, number uint32, arrived time.Time, losing bool) bool {
	i := slices.IndexFunc(h.waiting, func(p probe) bool { return p.number == number })
	if i < 0 {
		return false
	}
	e := echo{probe: h.waiting[i], arrived: arrived.Sub(h.origin).Seconds()}
	e.up, e.down = e.arrived-e.sent.Sub(h.origin).Seconds(), now.Sub(h.origin).Seconds()-e.arrived
	h.waiting = h.waiting[i+1:]
	if trip := now.Sub(e.sent); h.roundTrip == 0 || trip < h.roundTrip {
		h.roundTrip = trip
	}
	h.rebase(now, e, losing)
	if h.queue(e) > 2*mostTarget {
		if h.queued = now; i > 0 {
			h.echoes = nil // The buffer has overflowed, so what was sent is not what arrived.
		}
	}
	h.echoes = append(h.echoes[max(len(h.echoes)-remembered, 0):], e)
	h.measureNoise()
	h.measureRoom()
	h.measureCapacity()
	return true
}

// queue is how long a probe waited, and standing how much of that the bucket's
// debt, such as a keyframe, does not explain.
func (h *path) queue(e echo) float64    { return e.up - h.base }
func (h *path) standing(e echo) float64 { return h.queue(e) - e.debt/h.capacity }

// filter takes the least of the last three echoes, since noise only ever adds
// delay, unless the latest is far above that.
func (h *path) filter(value func(echo) float64) float64 {
	latest := h.echoes[max(len(h.echoes)-3, 0):]
	least := math.Inf(1)
	for _, e := range latest {
		least = min(least, value(e))
	}
	return max(least, value(latest[len(latest)-1])-spikeTargets*h.target)
}

// overdue reports whether an echo is later than the queue that uploads aim at would make it.
func (h *path) overdue(now time.Time) bool {
	if len(h.waiting) == 0 || len(h.echoes) == 0 {
		return false
	}
	down := math.Inf(-1)
	for _, e := range h.echoes[max(len(h.echoes)-8, 0):] {
		down = max(down, e.down)
	}
	oldest := h.waiting[0]
	return now.Sub(oldest.sent).Seconds() > h.base+oldest.debt/h.capacity+down+echoMargin+lateTargets*h.target
}

// measureNoise takes the lower quartile of the steps from echo to echo, which a
// queue that comes and goes hardly moves.
func (h *path) measureNoise() {
	var steps []float64
	for i := 1; i < len(h.echoes); i++ {
		a, b := h.echoes[i-1], h.echoes[i]
		steps = append(steps, min(math.Abs(h.standing(b)-h.standing(a)), math.Abs(b.up-a.up)))
	}
	if slices.Sort(steps); len(steps) >= 8 {
		h.target = min(max(targetPerNoise*steps[len(steps)/4], leastTarget), mostTarget)
	}
}

func (h *path) measureRoom() {
	if h.filter(h.standing) > emptyTargets*h.target {
		h.roomy = 0
	} else if n := len(h.echoes); n > 1 && !h.echoes[n-1].dip {
		a, b := h.echoes[n-2], h.echoes[n-1]
		if elapsed := b.sent.Sub(a.sent); b.unused-a.unused < elapsed/10 {
			h.roomy += elapsed.Seconds()
		}
	}
}

// measureCapacity looks at the rate at which the bytes between two probes arrived.
// That is the capacity if a queue stood all the while, and otherwise no more than it.
func (h *path) measureCapacity() {
	last, full := h.echoes[len(h.echoes)-1], true
	for _, e := range slices.Backward(h.echoes) {
		full = full && (h.standing(e) > busyTargets*h.target || h.queue(e) > h.interval().Seconds()+h.target)
		if took := last.arrived - e.arrived; took >= leastWindow+windowPerTarget*h.target {
			if delivered := float64(last.before-e.before) / took; delivered > h.capacity || full {
				h.capacity = max(delivered, leastCapacity)
			}
			return
		}
	}
}
