package memory

import (
	"math"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func limit() int64 { return debug.SetMemoryLimit(-1) }

func TestTheLimitStaysAboveWhatIsInUse(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	synctest.Test(t, func(t *testing.T) {
		go Restrain(t.Context())
		synctest.Wait()
		if limit() != target {
			t.Errorf("a small program has a limit of %d", limit())
		}
		// Nothing touches these pages, so they take no real memory.
		used := make([]byte, target)
		runtime.GC()
		time.Sleep(2 * time.Second)
		if limit() < target*5/4 || limit() > 2*target {
			t.Errorf("a program that uses %d bytes has a limit of %d", len(used), limit())
		}
		runtime.KeepAlive(used)
	})
}

func TestAnOperatorsLimitIsKept(t *testing.T) {
	const chosen = 1 << 40
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(chosen))
	Restrain(t.Context())
	if limit() != chosen {
		t.Errorf("the limit is %d", limit())
	}
}
