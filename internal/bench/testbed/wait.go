package testbed

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/rig"
)

// Await polls until done holds.
func (b *Bed) Await(ctx context.Context, what string, done func() bool) error {
	return b.Poll(ctx, 10*time.Millisecond, rig.Patience, what, done)
}

// Poll is Await with a pause and a limit of its own. It fails if a server exits.
func (b *Bed) Poll(ctx context.Context, pause, limit time.Duration, what string, done func() bool) error {
	for deadline := time.Now().Add(limit); !done(); backoff.Sleep(ctx, pause) {
		if err := cmp.Or(context.Cause(ctx), b.check()); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %s in vain for %s", limit, what)
		}
	}
	return nil
}

// Finish waits for a program to succeed, and returns the last PeakMemory that it saw of it.
func (b *Bed) Finish(ctx context.Context, p *rig.Process, limit time.Duration) (peak int64, err error) {
	err = b.Poll(ctx, 5*time.Millisecond, limit, fmt.Sprintf("%.60s to end", p), func() bool {
		if size, err := PeakMemory(p); err == nil {
			peak = size
		}
		return !p.Running()
	})
	if err == nil && p.ExitCode() != 0 {
		err = exited(p)
	}
	return peak, err
}

// SleepUntil returns early, with the cause, if ctx ends.
func SleepUntil(ctx context.Context, t time.Time) error {
	backoff.Sleep(ctx, time.Until(t))
	return context.Cause(ctx)
}
