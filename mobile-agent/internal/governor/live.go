package governor

import (
	"fmt"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
)

const (
	// liveWindow is the time over which live's throughput is judged.
	liveWindow = time.Second
	// tolerance is the share of its throughput that live may miss in a window, and
	// slackBytes is a packet more.
	tolerance  = 0.05
	slackBytes = 1500
	// A count that hurt live is not tried again for firstBan, doubling to lastBan
	// while it keeps hurting.
	firstBan, lastBan = 3 * time.Second, time.Minute
)

// liveRule is rule 1.
type liveRule struct {
	// start opens the window. lag is the least that was in flight within it, and
	// lastLag the same for the window before, if there was one.
	start        Sample
	lag, lastLag int64
	windows      int
	// met says that the last window had what it required.
	met bool

	// harmful is the least count known to hurt, until the given time.
	harmful int
	until   time.Time
	ban     time.Duration
}

// observe describes the shortfall when a window ends with one.
//
// Without a required rate, live is short when more and more of what its sources
// made has not arrived. Taking the least of that in each window hides keyframes
// and the wait for receipts.
func (r *liveRule) observe(s Sample, required int64) (shortfall string) {
	elapsed, lag := s.Time.Sub(r.start.Time), s.Produced-s.Delivered
	if !s.Watched || !r.start.Watched || elapsed > 3*liveWindow {
		if !s.Watched {
			*r = liveRule{}
		}
		r.start, r.lag, r.windows = s, lag, 0
		return ""
	}
	if r.lag = min(r.lag, lag); elapsed < liveWindow {
		return ""
	}
	delivered, need := float64(s.Delivered-r.start.Delivered), float64(s.Produced-r.start.Produced)
	missed := float64(r.lag - r.lastLag)
	if required > 0 {
		need = float64(required) * elapsed.Seconds()
		missed = need - delivered
	}
	// The first windows hold the stream's start, and nothing to compare with.
	r.windows++
	r.met = missed <= tolerance*need+slackBytes || r.windows <= 2
	r.start, r.lastLag, r.lag = s, r.lag, lag
	if r.met {
		return ""
	}
	return fmt.Sprintf("live falls short: it got %s of the %s that it needs",
		cli.Rate((need-missed)/elapsed.Seconds()), cli.Rate(need/elapsed.Seconds()))
}

// blame keeps the count below one that hurt.
func (r *liveRule) blame(now time.Time, count int) {
	if count == 0 {
		return
	}
	if now.Sub(r.until) > lastBan {
		r.ban = 0
	}
	if now.After(r.until) {
		r.ban = min(max(2*r.ban, firstBan), lastBan)
	}
	r.harmful, r.until = count, now.Add(r.ban)
}

// room returns how far the count may rise, up to most.
func (r *liveRule) room(s Sample, most int) int {
	switch {
	case !s.Watched:
		return most
	case r.windows > 0 && !r.met:
		return 0
	case s.Time.Before(r.until):
		return min(most, r.harmful-1)
	case r.harmful > 0:
		return min(most, max(r.harmful, s.Active+1))
	}
	return most
}
