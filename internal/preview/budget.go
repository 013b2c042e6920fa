package preview

import (
	"context"
	"runtime/debug"

	"golang.org/x/sync/semaphore"
)

// budgetBytes is the memory that all decoding in the process may take at once. Go's collector lets
// the heap grow to twice what is in use, so this is well under half of the 400 MB that a program may take.
const budgetBytes = 128 << 20

// collectedBytes is the cost from which a decoder's garbage is collected before the next may start.
const collectedBytes = budgetBytes / 4

var budget = semaphore.NewWeighted(budgetBytes)

// withinBudget waits its turn, and runs work, which must leave nothing large reachable.
func withinBudget(bytes int64, work func()) {
	_ = budget.Acquire(context.Background(), bytes) // Only the end of its context could fail it.
	defer budget.Release(bytes)
	work()
	if bytes >= collectedBytes {
		debug.FreeOSMemory()
	}
}
