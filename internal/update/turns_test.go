package update

import (
	"slices"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

func TestAFileThatIsPassedOverGetsShortTurns(t *testing.T) {
	b := newBench(t)
	b.put("film", 1000*batch, 0)
	var seconds, stored int64
	for range 600 {
		if b.entries["page"] == nil {
			b.put("page", single, 9)
		}
		plan := b.Plan(b.now, 1, batch)
		if b.pass(time.Second); b.byPath["page"] != nil {
			b.stored("page")
		} else {
			seconds++
		}
		if slices.ContainsFunc(plan.Suspend, func(j *Job) bool { return j.Requests[0].Path == "film" }) {
			stored += batch
			b.stopped("film", stored)
		}
	}
	if seconds < 10 || seconds > 60 {
		t.Errorf("the film had the link for %d of 600 s", seconds)
	}
}

func TestABacklogAloneCausesNoTurns(t *testing.T) {
	b := newBench(t)
	b.put("best", 1000*batch, 2)
	b.put("next", 1000*batch, 1)
	b.expect(1, "start best")
	for range 10 {
		b.pass(roundLength)
		b.expect(1, "")
	}
}

func TestABarredAccountWaitsAndHoldsUpNoOther(t *testing.T) {
	const films Account = 1
	b := newBench(t)
	b.put("film", 100*batch, 9, func(r *Request) { r.Account = films })
	b.expect(2, "start film")
	b.Bar([]Account{films})
	b.put("note", single, 0)
	b.expect(2, "suspend film, start note")
	b.stopped("film", batch)
	b.stored("note")
	b.expect(2, "")
	if held, barred := b.Barred(); !barred || held.Path != "film" {
		t.Error("the film does not count as barred")
	}
	b.Bar(nil)
	b.expect(2, "restart film")
}

func TestOutlookIsInOrderOfArrival(t *testing.T) {
	b := newBench(t)
	for i, path := range []protocol.Path{"e", "c", "a", "d", "b"} {
		b.put(path, single, []float64{1, 3, 5, 2, 4}[i])
	}
	b.expect(1, "start a")
	requests, running := b.Outlook(4)
	var got protocol.Path
	for _, r := range requests {
		got += r.Path
	}
	if got != "abcd" || running != 1 {
		t.Errorf("%s, of which %d run", got, running)
	}
}

func TestAFarBetterSmallFileGoesExpress(t *testing.T) {
	b := newBench(t)
	b.Spare = 1
	b.put("film", 100*batch, 1)
	b.expect(1, "start film")
	b.put("a little better", 1, 2)
	b.expect(1, "")
	b.put("page", single, 9)
	b.put("next", single, 8)
	b.put("large", 100*batch, 7)
	b.expect(1, "start page")
	b.expect(1, "") // There is no second connection to spare.
	b.stored("page")
	b.expect(1, "start next")
	b.Remove("large")
	b.pass(b.byPath["next"].rightOfWay)
	b.expect(1, "suspend film")
}
