package update

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// Whatever happens, the limit holds, no path travels twice at once, and the latest
// version of every path arrives in the end.
func TestNoWorkIsLostOrDoubled(t *testing.T) {
	for seed := range uint64(200) {
		random, b := rand.New(rand.NewPCG(seed, 0)), newBench(t)
		b.Spare = int(seed % 3)
		lacking := map[protocol.Path]protocol.Version{}
		store := func(job *Job) {
			for _, r := range job.Requests {
				if lacking[r.Path] == r.Version {
					delete(lacking, r.Path)
				}
			}
			b.stored(job.Requests[0].Path)
		}
		for range 200 {
			path := protocol.Path(fmt.Sprint(random.IntN(12)))
			switch job, event := b.byPath[path], random.IntN(8); {
			case event < 2:
				lacking[path] = b.put(path, 1<<random.IntN(16), random.Float64(), func(r *Request) {
					r.Urgent, r.Appended = random.IntN(6) == 0, random.IntN(2) == 0
				}).Version
			case event == 2:
				delete(lacking, path)
				b.Remove(path)
			case job == nil:
				b.pass(time.Duration(random.IntN(1000)) * time.Millisecond)
			case job.Lanes == 0:
				b.stopped(path, random.Int64N(batch))
			case event == 3:
				b.answer(path, protocol.VerdictWait, 0, nil)
			case event == 4:
				b.answer(path, protocol.VerdictGo, 0, errStalled)
			default:
				store(job)
			}
			if fault := checkPlan(b, random.IntN(5)); fault != "" {
				t.Fatalf("seed %d: %s", seed, fault)
			}
		}
		for range 20 {
			b.pass(lastRetry)
			b.Plan(b.now, 1, batch)
			for _, job := range slices.Clone(b.jobs) {
				store(job)
			}
		}
		if len(lacking) > 0 || b.Busy() {
			t.Fatalf("seed %d: never sent: %v; still queued: %v", seed, lacking, b.Requests())
		}
	}
}

func checkPlan(b *bench, limit int) (fault string) {
	plan := b.Plan(b.now, limit, batch)
	switch active := b.Active(); {
	case active > limit:
		return fmt.Sprintf("%d connections of %d", active, limit)
	case active < limit && len(b.queue) > 0 && !b.now.Before(b.paused) && !b.Urgent():
		return "a connection idles while work waits"
	case slices.ContainsFunc(plan.Start, func(job *Job) bool { return job.Lanes == 0 }):
		return "a job was started and suspended at once"
	}
	travelling := map[protocol.Path]bool{}
	for _, job := range b.jobs {
		for _, r := range job.Requests {
			if travelling[r.Path] {
				return fmt.Sprintf("%s travels twice", r.Path)
			}
			travelling[r.Path] = true
		}
	}
	return ""
}
