package governor

import "time"

const (
	// A count runs for a warm-up, so that its connections open, and then for a trial.
	// Each is at least so long, and so many round trips.
	warmUp, trial           = 500 * time.Millisecond, 2500 * time.Millisecond
	warmUpTrips, trialTrips = 3, 6
	// More connections must bring gain times the throughput; fewer must keep keep of it.
	gain, keep = 1.06, 0.98
	// patience is how many doublings may bring nothing. One trial misleads, since a
	// new connection is fast until its first loss.
	patience = 2
	// A count stands for firstRest, doubling to lastRest while nothing proves better.
	firstRest, lastRest = 20 * time.Second, 3 * time.Minute
)

// search is rule 2. In each round it measures the count that stands, and then
// tries more or fewer, in turn, for as long as that pays.
type search struct {
	// opened is when the count was first in full use; from is where measuring began.
	opened time.Time
	from   Sample
	// idle counts the samples of this trial in which connections were spare.
	samples, idle int

	// best is the count to go back to, or 0 between rounds; first is the one that the
	// round began with. rate is the throughput to beat.
	best, first int
	rate        float64
	misses      int
	fewer       bool
	next        time.Time
	rest        time.Duration
}

// observe returns the count to use, and the throughput that the present one gave.
// It raises the count no further than most, and not once throughput is enough, unless that is 0.
func (h *search) observe(s Sample, count, most int, enough float64) (next int, rate float64) {
	rate, measured := h.measure(s, count)
	switch {
	case !measured || s.Time.Before(h.next):
		return count, rate
	case h.best == 0:
		h.best, h.first, h.rate, h.misses = count, count, rate, 0
		h.fewer = count > 1 && (h.fewer || count >= most && h.rest > 0)
	case h.fewer && rate >= keep*h.rate, !h.fewer && rate >= gain*h.rate:
		h.best, h.rate, h.misses = count, max(h.rate, rate), 0
	default:
		h.misses++
	}
	switch {
	case h.fewer && h.misses == 0 && count > 1:
		return count - max(1, count/4), rate
	case !h.fewer && h.misses < patience && count < most && (enough == 0 || rate < enough):
		return min(2*count, most), rate
	}
	if h.rest = min(max(2*h.rest, firstRest), lastRest); h.best != h.first {
		h.rest = firstRest
	}
	next, h.best, h.fewer, h.next = h.best, 0, !h.fewer, s.Time.Add(h.rest)
	return next, rate
}

// measure returns a count's throughput once it has had its trial. A count that is
// not mostly in use tells nothing.
func (h *search) measure(s Sample, count int) (rate float64, measured bool) {
	if h.samples++; s.Active < count {
		h.idle++
	}
	warmUp, trial := warmUp+warmUpTrips*s.RoundTrip, max(trial, trialTrips*s.RoundTrip)
	restart := func() { h.opened, h.from, h.samples, h.idle = s.Time, Sample{}, 0, 0 }
	switch elapsed := s.Time.Sub(h.from.Time); {
	case count == 0 || s.Time.Sub(h.opened) > 2*(warmUp+trial):
		restart()
	case s.Time.Sub(h.opened) < warmUp:
	case h.from.Time.IsZero():
		h.from = s
	case elapsed >= trial:
		rate, measured = float64(s.Uploaded-h.from.Uploaded)/elapsed.Seconds(), 2*h.idle < h.samples
		restart()
	}
	return rate, measured && rate > 0
}
