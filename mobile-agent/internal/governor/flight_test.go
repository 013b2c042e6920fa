package governor

import (
	"testing"
	"time"
)

func TestBytesInFlightAreBoundOnlyWhileThatPays(t *testing.T) {
	g, s := New(Settings{Kind: Paced}), Sample{Time: time.Unix(1e9, 0), Ceiling: 16, Active: 1, RoundTrip: 60 * time.Millisecond}
	for i, step := range []struct {
		after   time.Duration
		changed bool
		rate    float64
		want    int
	}{
		{0, false, 250_000, 0},
		{time.Second, true, 250_000, 40_000},
		{time.Second, true, 220_000, 40_000},
		{time.Second, true, 500_000, 80_000},
		{time.Second, true, 100_000, 0}, // It costs too much.
		{windowRest, true, 100_000, leastWindow},
		{lively + 1, false, 100_000, 0},
		{time.Second, true, 10e6, 0},
	} {
		if s.Time, s.Rate = s.Time.Add(step.after), step.rate; step.changed {
			s.Changed = s.Time
		}
		if got := g.Observe(s); got.Window < step.want-1 || got.Window > step.want || step.want > 0 && got.Limit != livelyCount {
			t.Errorf("step %d: %+v, want %d bytes", i, got, step.want)
		}
	}
}
