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
	// slackBytes is a packet more. Over several windows, leak can be told from noise.
	tolerance, leak = 0.05, 0.01
	slackBytes      = 1500
	// lasting is how many windows in a row show a loss, and not a queue that has grown.
	lasting = 2
	// A count that hurt live is not tried again for firstBan, doubling to lastBan
	// while it keeps hurting.
	firstBan, lastBan = 3 * time.Second, 30 * time.Second
)

// liveRule is rule 1.
type liveRule struct {
	// start opens the window, and lag is the least that was in flight within it.
	start Sample
	lag   int64
	// past holds the last few windows, the latest last.
	past []window

	// missing counts the windows in a row in which much of what the sources made did
	// not arrive. losing says that a little has not, for longer.
	missing int
	losing  bool
	// short says that live did not get what it requires.
	short bool
	// greedy says that the sources make more than they require and than arrives.
	greedy bool
	// delivered is live's throughput, and total is that with the uploads'.
	delivered, total float64

	// harmful is the least count known to hurt, until the given time.
	harmful int
	until   time.Time
	ban     time.Duration
}

type window struct{ produced, lag int64 }

// observe describes the shortfall when a window ends with one.
//
// Without a required rate, live is short when more and more of what its sources
// made has not arrived. Taking the least of that in each window hides keyframes
// and the wait for receipts.
func (r *liveRule) observe(s Sample, settings Settings) (shortfall string) {
	elapsed, lag := s.Time.Sub(r.start.Time), s.Produced-s.Delivered
	if !s.Watched || !r.start.Watched || elapsed > 3*liveWindow {
		*r = liveRule{start: s, lag: lag}
		return ""
	}
	if r.lag = min(r.lag, lag); elapsed < liveWindow {
		return ""
	}
	produced := float64(s.Produced-r.start.Produced) / elapsed.Seconds()
	r.delivered = float64(s.Delivered-r.start.Delivered) / elapsed.Seconds()
	r.total = r.delivered + float64(s.Uploaded-r.start.Uploaded)/elapsed.Seconds()
	r.past = append(r.past[max(len(r.past)-4, 0):], window{s.Produced, r.lag})
	r.start, r.lag = s, lag
	// The first window holds the stream's start, and has nothing to compare with.
	if len(r.past) < 2 {
		return ""
	}
	if r.missing++; !r.missed(1, tolerance) {
		r.missing = 0
	}
	r.losing = r.missed(len(r.past)-1, leak)
	need, got := produced, max(produced-float64(r.past[len(r.past)-1].lag-r.past[len(r.past)-2].lag)/elapsed.Seconds(), 0)
	why := "it needs"
	if r.short = r.missing >= lasting; settings.LiveRate > 0 {
		need, got, why = float64(settings.LiveRate), r.delivered, "--live-rate asks for"
		// The paper's rule holds to the rate even if the sources make less.
		r.short = len(r.past) > 2 && need-got > tolerance*need+slackBytes && (r.missing > 0 || settings.Kind == Connections)
		r.greedy = r.missing > 0 && (r.greedy || r.missing >= lasting && r.delivered > reserve*need)
	}
	if !r.short {
		return ""
	}
	return fmt.Sprintf("live falls short: it got %s of the %s that %s", cli.Rate(got), cli.Rate(need), why)
}

// missed reports whether over that share of what was made in the last windows has not arrived.
func (r *liveRule) missed(windows int, share float64) bool {
	from, to := r.past[len(r.past)-1-windows], r.past[len(r.past)-1]
	return float64(to.lag-from.lag) > share*float64(to.produced-from.produced)+slackBytes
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
func (r *liveRule) room(s Sample, required int64, most int) int {
	if r.greedy {
		// Live is one more connection, and all get about the same.
		most = min(most, int(float64(s.Active+1)*r.delivered/(reserve*float64(required)))-1)
	}
	switch {
	case !s.Watched:
		return most
	case r.short:
		return 0
	case s.Time.Before(r.until):
		return min(most, r.harmful-1)
	case r.harmful > 0:
		return min(most, max(r.harmful, s.Active+1))
	}
	return most
}
