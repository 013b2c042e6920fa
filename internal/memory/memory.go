// Package memory keeps a program's garbage from doubling its size.
package memory

import (
	"context"
	"math"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
)

// target is what the Go runtime may take. With its code and SQLite, a program then stays under 400 MB.
const target = 280 << 20

// Restrain has garbage collected sooner once the process nears the target, until ctx ends. A fixed limit
// would keep the collector running in a server whose connections need more, so the limit follows that need.
// Restrain does nothing if GOMEMLIMIT sets one.
func Restrain(ctx context.Context) {
	if debug.SetMemoryLimit(-1) != math.MaxInt64 {
		return
	}
	defer debug.SetMemoryLimit(math.MaxInt64)
	for ctx.Err() == nil {
		debug.SetMemoryLimit(max(target, needed()*5/4))
		backoff.Sleep(ctx, time.Second)
	}
}

// needed returns the bytes that the last collection could not free.
func needed() (bytes int64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	for _, sample := range samples {
		bytes += int64(sample.Value.Uint64())
	}
	return bytes
}
