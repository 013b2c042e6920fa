package files

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/linkmodel"
)

const (
	staleFiles = 200
	// The mean file changes once in meanPeriod: seldom beside the time that any change
	// takes to arrive, and yet often enough for a run to see rates and a full queue.
	meanPeriod = 30 * time.Second
	readRate   = 50.0
	overload   = 1.5
	// Reads count from staleWarmUp until staleLength.
	staleWarmUp, staleLength = time.Minute, 3 * time.Minute
)

// event is a change or a read of a file.
type event struct {
	at     time.Duration
	file   int
	change bool
}

// schedule is the work of the scenario stale.
type schedule struct {
	sizes []int64
	// events are in order of time.
	events []event
}

// newSchedule draws sizes and rates of change from log-normal distributions with
// σ = 1, and gives file i reads in proportion to 1/(i+1). The three are independent,
// and changes and reads are Poisson processes. Sizes are then scaled so that the
// changes come to overload times what the link carries.
func newSchedule(seed uint64, capacity linkmodel.Capacity) (s schedule) {
	random := rand.New(rand.NewPCG(seed, 0))
	poisson := func(file int, change bool, rate float64) (count float64) {
		for at := random.ExpFloat64() / rate; at < staleLength.Seconds(); at += random.ExpFloat64() / rate {
			s.events = append(s.events, event{time.Duration(at * float64(time.Second)), file, change})
			count++
		}
		return count
	}
	logNormal := func() float64 { return math.Exp(random.NormFloat64() - 0.5) } // Its mean is 1.
	var harmonic, offered float64
	for i := range staleFiles {
		harmonic += 1 / float64(i+1)
	}
	weights := make([]float64, staleFiles)
	for i := range weights {
		weights[i] = logNormal()
		offered += weights[i] * poisson(i, true, logNormal()/meanPeriod.Seconds())
		poisson(i, false, readRate/harmonic/float64(i+1))
	}
	for _, weight := range weights {
		s.sizes = append(s.sizes, int64(math.Ceil(weight*overload*capacity.Carried(staleLength)/offered)))
	}
	slices.SortStableFunc(s.events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	return s
}

// floor is the share of the reads that count which would be stale if every change
// arrived after the same delay.
func (s schedule) floor(delay time.Duration) float64 {
	arrives := make([]time.Duration, len(s.sizes))
	var reads, early float64
	for _, e := range s.events {
		if e.change {
			arrives[e.file] = e.at + delay
		} else if e.at >= staleWarmUp {
			if reads++; e.at < arrives[e.file] {
				early++
			}
		}
	}
	return early / reads
}
