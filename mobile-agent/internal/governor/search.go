package governor

import "time"

const (
	// A count runs for warmUp, so that its connections open, and is then measured for trial.
	warmUp, trial = time.Second, 2 * time.Second
	// worthwhile is the gain that one more connection must bring, as a share of
	// what each of the others carries.
	worthwhile = 0.2
	// rest is how long a count stands before a neighbouring one is tried.
	rest = 15 * time.Second
)

// search is rule 2: it doubles the count while that pays, and from then on tries
// more and fewer in turn.
type search struct {
	// opened is when the count was first in full use; from is where measuring began.
	opened time.Time
	from   Sample
	// idle counts the samples of this trial in which connections were spare.
	samples, idle int

	// base is the count to go back to if this one is no better than its rate.
	base     int
	baseRate float64
	// settled says that doubling is over, and fewer that the next try is downward.
	settled, fewer bool
	next           time.Time
}

// observe returns the count to use, and the throughput that the present one gave.
// It raises the count no further than most.
func (h *search) observe(s Sample, count, most int) (next int, rate float64) {
	rate, measured := h.measure(s, count)
	if !measured {
		return count, 0
	}
	if base := h.base; base != 0 {
		h.base = 0
		low, high, lowRate, highRate := base, count, h.baseRate, rate
		if count < base {
			low, high, lowRate, highRate = count, base, rate, h.baseRate
		}
		pays := highRate-lowRate > worthwhile*lowRate*float64(high-low)/float64(low)
		if pays != (count > base) {
			h.settled, h.fewer, h.next = true, count > base, s.Time.Add(rest)
			return base, rate
		}
	}
	switch {
	case s.Time.Before(h.next):
		return count, rate
	case count > 1 && (h.fewer || count >= most && h.settled):
		next = count - max(1, count/4)
	case count >= most:
		return count, rate
	case h.settled:
		next = min(most, count+max(1, count/3))
	default:
		next = min(most, 2*count)
	}
	h.base, h.baseRate, h.fewer = count, rate, next < count
	return next, rate
}

// measure returns a count's throughput once it has had its trial. A count that is
// not mostly in use tells nothing.
func (h *search) measure(s Sample, count int) (rate float64, measured bool) {
	if h.samples++; s.Active < count {
		h.idle++
	}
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
