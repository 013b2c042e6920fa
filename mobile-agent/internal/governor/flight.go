package governor

import "time"

const (
	// Files count as changing for lively after a change.
	lively = 3 * time.Second
	// Connections share a link evenly, whatever they carry. So under a window there are
	// only livelyCount: one sends while the other awaits its answer.
	livelyCount = 2
	// A window holds windowTrips round trips of the link and windowQueue more.
	windowTrips, windowQueue = 1.5, 70 * time.Millisecond
	// Below leastWindow TCP recovers badly from a loss. Above mostWindow, a link is fast
	// enough to need none, and Linux allows no more.
	leastWindow, mostWindow = 32 << 10, 200 << 10
	// A window that leaves less than windowKeeps of the throughput is lifted for windowRest.
	windowKeeps, windowRest = 0.75, 10 * time.Second
)

// flight bounds the bytes in flight while files keep changing. TCP would fill the link's
// buffer, and each announcement and each better file would wait behind it.
type flight struct {
	// rate is the throughput that the window was sized for, or 0 while there is none.
	rate float64
	next time.Time
}

// observe returns the bytes for all connections together, or 0 for no bound.
func (w *flight) observe(s Sample) int {
	if s.Rate < windowKeeps*w.rate {
		w.next = s.Time.Add(windowRest) // The link has changed, or the queue is another program's.
	}
	w.rate = max(w.rate, s.Rate)
	bytes := w.rate * (windowTrips*s.RoundTrip.Seconds() + windowQueue.Seconds())
	if w.rate == 0 || bytes > mostWindow || s.Time.Before(w.next) || s.Time.Sub(s.Changed) > lively || s.RoundTrip >= LongTrip {
		w.rate = 0
		return 0
	}
	return max(int(bytes), leastWindow)
}
