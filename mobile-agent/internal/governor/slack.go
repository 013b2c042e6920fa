package governor

import "time"

const (
	// The pacer's slack is judged over a second, and so many round trips.
	slackTrips = 4
	// With more slack than wasteful the count doubles. After frugal of none, it falls by one.
	wasteful = 0.02
	frugal   = 30 * time.Second
	// After thinFor at a trickle, one connection is left to carry it.
	thinFor = 6 * time.Second
)

// slack is rule 2 under the pacer, where no trial is needed: if the connections do
// not write all that they may, TCP holds them back, and more will carry more.
type slack struct {
	from Sample
	// spare says that connections were not all in use; tight is since when none of the pace was wasted.
	spare bool
	tight time.Time
	// ample is when uploads last had more than a trickle.
	ample time.Time
}

func (k *slack) observe(s Sample, count Count, most int) Count {
	period := time.Second + slackTrips*s.RoundTrip/2
	elapsed := s.Time.Sub(k.from.Time)
	if k.spare = k.spare || s.Active == 0; elapsed < period {
		return count
	}
	wasted := (s.Pace.Unused - k.from.Pace.Unused).Seconds() / elapsed.Seconds()
	if rate := float64(s.Uploaded-k.from.Uploaded) / elapsed.Seconds(); rate > float64(s.Active*leastShare/2) || elapsed > 2*period || k.spare {
		k.ample = s.Time
	}
	switch {
	case s.Time.Sub(k.ample) >= thinFor && wasted <= wasteful && count.Limit > 1:
		k.ample, count = s.Time, Count{1, "one is enough for a trickle"}
	case elapsed > 2*period || k.spare:
		k.tight = s.Time
	case wasted > wasteful:
		if k.tight = s.Time; s.Active >= count.Limit && count.Limit < most {
			count = Count{min(2*count.Limit, most), "fewer did not fill the room that live leaves"}
		}
	case s.Time.Sub(k.tight) >= frugal && count.Limit > 1:
		k.tight, count = s.Time, Count{count.Limit - max(1, count.Limit/4), "fewer may fill the room that live leaves"}
	}
	k.from, k.spare = s, false
	return count
}
