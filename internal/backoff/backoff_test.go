package backoff

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// waits returns the pauses between the first attempts of Forever.
func waits(t *testing.T, attempts int, attempt func(n int) bool) (pauses []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var ended time.Time
		Forever(ctx, rand.NewChaCha8([32]byte{}), func() bool {
			if !ended.IsZero() {
				pauses = append(pauses, time.Since(ended))
			}
			if len(pauses) == attempts {
				cancel()
			}
			defer func() { ended = time.Now() }()
			return attempt(len(pauses))
		})
		if time.Since(ended) != 0 {
			t.Error("it waited after its context ended")
		}
	})
	return pauses
}

func TestWaitsDoubleUpToTheLimit(t *testing.T) {
	// A server that accepts and hangs up at once must not be hammered either.
	for _, connected := range []bool{false, true} {
		pauses := waits(t, 200, func(int) bool { return connected })
		limit := 250 * time.Millisecond
		for i, pause := range pauses {
			if pause < limit/2 || pause > limit {
				t.Fatalf("pause %d is %s, want up to %s", i, pause, limit)
			}
			limit = min(2*limit, 10*time.Second)
		}
		if late := pauses[10:]; slices.Max(late)-slices.Min(late) < 4*time.Second {
			t.Errorf("pauses between %s and %s are hardly spread", slices.Min(late), slices.Max(late))
		}
	}
}

func TestOnlyALastingConnectionStartsOver(t *testing.T) {
	pauses := waits(t, 10, func(n int) bool {
		time.Sleep(time.Minute)
		return n == 9
	})
	if pauses[8] < 5*time.Second || pauses[9] > 250*time.Millisecond {
		t.Errorf("waited %s after a slow failure and %s after a session", pauses[8], pauses[9])
	}
}

func TestJitterBounds(t *testing.T) {
	if got := Jitter(bytes.NewReader(nil), time.Second); got != time.Second/2 {
		t.Errorf("without randomness: %s", got)
	}
	if got := Jitter(bytes.NewReader([]byte{255, 255}), time.Hour); got < 59*time.Minute || got > time.Hour {
		t.Errorf("at most: %s", got)
	}
}
