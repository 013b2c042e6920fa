// Package pool shares a computer among a benchmark's trials.
package pool

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Pool runs a few jobs at once, and starts them in the order in which one
// goroutine gave them.
type Pool struct {
	size  int64
	slots *semaphore.Weighted
	// started is closed once the latest job has its slots.
	started chan struct{}
	jobs    sync.WaitGroup
}

// New returns a pool that runs size jobs at once.
func New(size int) *Pool {
	p := &Pool{size: int64(size), slots: semaphore.NewWeighted(int64(size)), started: make(chan struct{})}
	close(p.started)
	return p
}

// Wait returns once every job has ended.
func (p *Pool) Wait() { p.jobs.Wait() }

// Pending waits for the results of a row's runs.
type Pending[T any] func() ([]T, error)

// Submit queues runs of a job, counted from 1. An exclusive job runs with no other.
func Submit[T any](ctx context.Context, p *Pool, runs int, exclusive bool, job func(run int) (T, error)) Pending[T] {
	results, failures, slots := make([]T, runs), make([]error, runs), int64(1)
	if exclusive {
		slots = p.size
	}
	var done sync.WaitGroup
	for i := range runs {
		turn, started := p.started, make(chan struct{})
		p.started = started
		done.Go(func() {
			<-turn
			failures[i] = p.slots.Acquire(ctx, slots)
			if close(started); failures[i] == nil {
				defer p.slots.Release(slots)
				results[i], failures[i] = job(i + 1)
			}
		})
	}
	p.jobs.Go(done.Wait)
	return func() ([]T, error) {
		done.Wait()
		return results, cmp.Or(failures...)
	}
}
