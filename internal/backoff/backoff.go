// Package backoff spaces out retries.
package backoff

import (
	"context"
	"encoding/binary"
	"io"
	"time"
)

const (
	first = 250 * time.Millisecond
	// A link that has just come back may not stay long, so the wait stays short.
	longest = 10 * time.Second
	// A connection that ends sooner than this does not count as a success.
	settled = 2 * time.Second
)

// Forever calls attempt until ctx ends. Between calls it waits a random time that
// doubles, up to 10 s, and starts over after an attempt that connected and lasted.
func Forever(ctx context.Context, random io.Reader, attempt func() (connected bool)) {
	for limit := first; ctx.Err() == nil; limit = min(2*limit, longest) {
		began := time.Now()
		if attempt() && time.Since(began) >= settled {
			limit = first
		}
		Sleep(ctx, Jitter(random, limit))
	}
}

// Jitter returns a random time between half of limit and limit.
func Jitter(random io.Reader, limit time.Duration) time.Duration {
	var b [2]byte
	_, _ = io.ReadFull(random, b[:]) // Without randomness the wait is merely the shortest.
	return limit/2 + limit/2*time.Duration(binary.BigEndian.Uint16(b[:]))>>16
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}
