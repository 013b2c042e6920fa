package e2e

import (
	"flag"
	"runtime"
	"strconv"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// leastParallel is how many tests run at once even on few cores, since they mostly wait. -parallel overrules it.
const leastParallel = 4

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(max(leastParallel, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	rig.Main(m)
}
