package pacer

import (
	"time"

	"golang.org/x/time/rate"
)

// holdsOver is the shortest time over which a cap holds.
const holdsOver = 500 * time.Millisecond

// ceiling is --max-rate. Any stretch of holdsOver gets at most the bucket's burst
// and its refill, so the refill is that much below the cap.
type ceiling struct {
	rate float64
	// bucket is nil without a cap.
	bucket  *rate.Limiter
	quantum int
}

func (c *ceiling) set(now time.Time, most float64) {
	if most == c.rate {
		return
	}
	if c.rate = most; most == 0 {
		c.bucket, c.quantum = nil, 0
		return
	}
	// The burst is a write, and what a late timer would waste.
	late := most * (3 * tick).Seconds()
	c.quantum = int(max(late, min(Packet, most*holdsOver.Seconds()/6)))
	burst := float64(c.quantum) + late
	refill := rate.Limit(most - burst/holdsOver.Seconds())
	if c.bucket == nil {
		c.bucket = rate.NewLimiter(refill, int(burst))
	}
	c.bucket.SetLimitAt(now, refill)
	c.bucket.SetBurstAt(now, int(burst))
}

func (c *ceiling) wait(now time.Time, size int) time.Duration {
	if c.bucket == nil {
		return 0
	}
	return seconds(max(float64(min(size, c.bucket.Burst()))-c.bucket.TokensAt(now), 0) / float64(c.bucket.Limit()))
}

func (c *ceiling) take(now time.Time, size int) {
	for ; c.bucket != nil && size > 0; size -= c.bucket.Burst() {
		c.bucket.ReserveN(now, min(size, c.bucket.Burst()))
	}
}
