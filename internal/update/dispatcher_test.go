package update

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	batch = 1000
	// single is too large to share a transfer, and too small for two connections.
	single = batch * 3 / 2
)

// byAccesses puts urgent requests first, then one that has a turn, and then the most
// read. One that is read twice as much pre-empts.
type byAccesses struct{}

func (byAccesses) Rank(r Request) Rank {
	if r.Urgent {
		return Rank{2, r.Accesses}
	}
	if r.Overdue > 0 {
		return Rank{1, 0}
	}
	return Rank{0, r.Accesses}
}

func (byAccesses) Preempts(waiting, running Rank) bool {
	return waiting.Class > running.Class || waiting.Class == running.Class && waiting.Score > 2*running.Score
}

// bench is a dispatcher with a clock and a counter.
type bench struct {
	*Dispatcher
	t       *testing.T
	now     time.Time
	counter int64
}

func newBench(t *testing.T) *bench {
	return &bench{Dispatcher: NewDispatcher(byAccesses{}), t: t, now: time.Unix(1e9, 0)}
}

func (b *bench) put(path protocol.Path, size int64, accesses float64, edits ...func(*Request)) Request {
	b.counter++
	r := Request{Entry: protocol.Entry{Path: path, Size: size, Version: protocol.Version{Counter: b.counter}}, Accesses: accesses}
	for _, edit := range edits {
		edit(&r)
	}
	b.Put(r)
	return r
}

func urgent(r *Request)   { r.Urgent = true }
func appended(r *Request) { r.Appended = true }
func dormant(r *Request)  { r.Dormant = true }

// expect plans, and compares the decisions with a text such as "suspend a, start b+c".
func (b *bench) expect(limit int, want string) {
	b.t.Helper()
	var steps []string
	tell := func(verb string, job *Job) {
		var paths []string
		for _, r := range job.Requests {
			paths = append(paths, string(r.Path))
		}
		steps = append(steps, verb+" "+strings.Join(paths, "+"))
	}
	plan := b.Plan(b.now, limit, batch)
	for _, job := range plan.Suspend {
		tell("suspend", job)
	}
	for _, job := range plan.Start {
		tell(map[bool]string{false: "start", true: "restart"}[job.Resumed], job)
	}
	if got := strings.Join(steps, ", "); got != want {
		b.t.Fatalf("with %d connections: %q, want %q", limit, got, want)
	}
}

// answer ends the job that carries a path, in the same way for all its requests.
func (b *bench) answer(path protocol.Path, verdict protocol.Verdict, stored int64, err error) {
	job := b.byPath[path]
	var outcomes []Outcome
	for _, r := range job.Requests {
		r.Stored = stored
		outcomes = append(outcomes, Outcome{r, verdict, err})
	}
	b.Finish(b.now, job, outcomes)
}

func (b *bench) stored(path protocol.Path)            { b.answer(path, protocol.VerdictHave, 0, nil) }
func (b *bench) stopped(path protocol.Path, at int64) { b.answer(path, protocol.VerdictGo, at, nil) }
func (b *bench) pass(d time.Duration)                 { b.now = b.now.Add(d) }

func TestTheMostValuableGoesFirstAndTheOldestOfEquals(t *testing.T) {
	b := newBench(t)
	b.put("older", single, 1)
	b.put("newer", single, 1)
	b.put("older", single, 1) // A further change keeps its place.
	b.put("read", single, 9)
	b.put("alert", single, 0, urgent)
	b.expect(0, "")
	for _, path := range []protocol.Path{"alert", "read", "older", "newer"} {
		b.expect(1, "start "+string(path))
		b.stored(path)
	}
	if b.Busy() || len(b.Requests()) > 0 {
		t.Errorf("left over: %v", b.Requests())
	}
}

func TestSmallFilesTravelTogether(t *testing.T) {
	b := newBench(t)
	b.put("alert", 1, 0, urgent)
	for _, path := range []protocol.Path{"a", "b", "c"} {
		b.put(path, 400, 1)
	}
	b.put("large", single, 1)
	b.expect(4, "start alert")
	b.stored("alert")
	b.expect(4, "start a+b+c, start large")

	b = newBench(t)
	for i := range longBatch + 1 {
		b.put(protocol.Path(fmt.Sprint(i)), batch, 1)
	}
	if start := b.Plan(b.now, 1, batch).Start; len(start[0].Requests) != longBatch {
		t.Errorf("a batch of %d", len(start[0].Requests))
	}

	b = newBench(t)
	for i := range protocol.MaxEntries + 1 {
		b.put(protocol.Path(fmt.Sprint(i)), 1, 1)
	}
	if start := b.Plan(b.now, 1, batch).Start; len(start[0].Requests) != protocol.MaxEntries {
		t.Errorf("a batch of %d", len(start[0].Requests))
	}
}

func TestAFallingLimitSuspendsTheLeastValuable(t *testing.T) {
	b := newBench(t)
	b.put("high", single, 3)
	b.put("middle", single, 2)
	fading := b.put("fading", single, 4)
	b.expect(3, "start fading, start high, start middle")
	fading.Accesses = 1
	b.Put(fading)
	b.expect(1, "suspend fading, suspend middle")
	b.expect(3, "") // Neither restarts before the server has given its offset.
	b.stopped("fading", 0)
	b.stopped("middle", 700)
	b.expect(1, "")
	b.expect(3, "restart middle, restart fading")
	if got := b.byPath["middle"].Requests[0].Stored; got != 700 {
		t.Errorf("restarted from %d, want 700", got)
	}
}

func TestALargeFileBorrowsIdleConnections(t *testing.T) {
	b := newBench(t)
	b.put("film", 100*batch, 9)
	b.expect(4, "start film")
	lanes := []int{b.byPath["film"].Lanes}
	b.put("page", 1, 1)
	b.expect(4, "start page")
	lanes = append(lanes, b.byPath["film"].Lanes)
	b.expect(2, "")
	if lanes = append(lanes, b.byPath["film"].Lanes); !slices.Equal(lanes, []int{4, 3, 1}) {
		t.Errorf("the film's connections: %v", lanes)
	}
}

func TestAConnectionStaysFreeForAFileThatWasToldToWait(t *testing.T) {
	b := newBench(t)
	b.put("film", 100*batch, 1)
	b.expect(4, "start film")
	b.put("page", 1, 9)
	b.expect(4, "start page")
	b.answer("page", protocol.VerdictWait, 0, nil)
	if b.expect(4, ""); b.Active() != 3 {
		t.Errorf("the film has %d connections of 4", b.Active())
	}
}

func TestPreemption(t *testing.T) {
	b := newBench(t)
	b.put("film", 100*batch, 1)
	b.expect(1, "start film")
	b.put("map", 100*batch, 9)
	b.expect(1, "") // The film has only just begun.
	b.pass(tenure)
	b.expect(1, "suspend film, start map")
	b.put("alert", single, 0, urgent)
	b.expect(1, "suspend map, start alert")

	b = newBench(t)
	b.put("film", 100*batch, 1)
	b.expect(1, "start film")
	b.pass(tenure)
	b.put("a little better", single, 2)
	b.expect(1, "")
	b.byPath["film"].Received = 99 * batch
	b.put("alert", single, 0, urgent)
	b.expect(1, "") // The film is nearly done.
}

func TestAnUrgentFileHasTheLinkToItself(t *testing.T) {
	b := newBench(t)
	b.put("film", 100*batch, 2)
	b.put("map", 100*batch, 1)
	b.expect(4, "start film, start map")
	b.put("alert", single, 0, urgent)
	b.put("page", 1, 9)
	b.expect(4, "start alert")
	if film, alert := b.byPath["film"], b.byPath["alert"]; !film.Yields || alert.Yields {
		t.Errorf("the film is %+v, and the alert %+v", film, alert)
	}
	b.stored("alert")
	if b.expect(4, "start page"); b.byPath["film"].Yields {
		t.Error("the film still yields")
	}
	b.stored("page")
	b.put("survey", 100*batch, 0, urgent)
	if b.expect(4, "suspend map, suspend film, start survey"); b.byPath["survey"].Lanes != 4 {
		t.Errorf("a large urgent file has %d connections of 4", b.byPath["survey"].Lanes)
	}
}

func TestAChangeDuringATransfer(t *testing.T) {
	b := newBench(t)
	b.put("log", single, 1)
	b.expect(1, "start log")
	b.put("log", single+1, 1, appended)
	b.expect(1, "")
	b.stored("log")
	b.expect(1, "start log")

	rewritten := b.put("log", single, 1)
	b.expect(1, "suspend log")
	b.stopped("log", 700)
	b.expect(1, "start log")
	if got := b.byPath["log"].Requests[0]; got.Version != rewritten.Version || got.Stored != 0 {
		t.Errorf("started %+v", got)
	}

	b.Remove("log")
	b.expect(1, "suspend log")
	if b.stopped("log", 700); b.Busy() {
		t.Error("a deleted file returned to the queue")
	}
}

func TestADormantRequestWaitsForAReader(t *testing.T) {
	b := newBench(t)
	r := b.put("raw", single, 9, dormant)
	if b.expect(1, ""); b.Busy() {
		t.Error("it counts as work")
	}
	r.Dormant = false
	b.Put(r)
	b.expect(1, "start raw")
}

func TestWaitPausesAllStarts(t *testing.T) {
	b := newBench(t)
	b.put("a", single, 2)
	b.put("b", single, 1)
	b.expect(1, "start a")
	b.answer("a", protocol.VerdictWait, 0, nil)
	b.expect(2, "")
	b.pass(waitPause)
	b.expect(2, "start a, start b")
}

func TestARefusedFileRestsWhileOthersProceed(t *testing.T) {
	b, full := newBench(t), protocol.Errorf(protocol.CodeStorage, "the disk is full")
	b.put("film", single, 9)
	b.put("page", single, 1)
	b.expect(1, "start film")
	b.answer("film", protocol.VerdictRefused, 0, full)
	b.expect(1, "start page")
	b.stored("page")
	for refusals, rest := 1, firstRetry; refusals < 100; refusals, rest = refusals+1, min(2*rest, lastRetry) {
		if path, err := b.Refused(); (path == "film" && errors.Is(err, full)) != (refusals >= stubborn) {
			t.Fatalf("after %d refusals: %q, %v", refusals, path, err)
		}
		b.pass(rest - 1)
		b.expect(1, "")
		b.pass(1)
		b.expect(1, "restart film")
		b.answer("film", protocol.VerdictRefused, 0, full)
	}
	b.put("film", batch, 9)
	b.expect(1, "start film")
}

func TestABrokenTransferIsNoRefusal(t *testing.T) {
	b := newBench(t)
	b.put("film", single, 1)
	b.expect(1, "start film")
	for range stubborn + 1 {
		b.answer("film", protocol.VerdictGo, 0, errStalled)
		if _, err := b.Refused(); err != nil {
			t.Fatal(err)
		}
		b.pass(lastRetry)
		b.expect(1, "restart film")
	}
	b.answer("film", protocol.VerdictGo, 1, errStalled) // Progress resets the back-off.
	b.pass(firstRetry)
	b.expect(1, "restart film")
}
