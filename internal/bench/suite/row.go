package suite

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/bench/report"
	"github.com/fieldcast/fieldcast/internal/bench/trial"
	"github.com/fieldcast/fieldcast/internal/linkmodel"
)

const (
	// A stream is calm while its added delay is under calmLimit, and a link is full
	// again at refillUse.
	calmLimit, refillUse = 50 * time.Millisecond, 0.8
	// never is the time of what did not happen within a run.
	never = time.Duration(math.MaxInt64)
)

// row is a contender's figures, each the median of its runs.
type row struct {
	contender
	// typical is the run with the median delay.
	typical trial.Result
	runs    int

	p95, added, calm, refill time.Duration
	lost, use, goodput, cpu  float64
	// firstFrame is from StreamAt until the first frame that arrived was sent.
	firstFrame time.Duration
	// late and worst are the forwarder's, in the run in which they were greatest.
	late, worst time.Duration
}

// newRow sets results against the same system's stream alone, which is among earlier.
func (s scenario) newRow(c contender, results []trial.Result, earlier []row) (row, error) {
	p95 := func(r trial.Result) time.Duration { delay, _ := s.Delay(r.Run, 0.95); return delay }
	w := row{contender: c, typical: report.Middle(results, p95), runs: len(results), p95: report.Median(results, p95)}
	w.lost = report.Median(results, func(r trial.Result) float64 { _, lost := s.Delay(r.Run, 0.95); return lost })
	// Of two runs the worse counts, here as for delay.
	w.use = -report.Median(results, func(r trial.Result) float64 { return -s.Use(r.Run) })
	w.goodput = -report.Median(results, func(r trial.Result) float64 { return -r.Goodput(s.WarmUp, s.Length.Truncate(linkmodel.Tick)) })
	w.cpu = report.Median(results, func(r trial.Result) float64 { return r.CPU })
	w.firstFrame = report.Median(results, s.firstFrame)
	for _, r := range results {
		w.late, w.worst = max(w.late, r.Lateness.Quantile(0.99)), max(w.worst, r.Lateness.Worst)
	}
	if s.Stream == 0 || c.kind == alone {
		return w, nil
	}
	i := slices.IndexFunc(earlier, func(e row) bool { return e.kind == alone && e.ours() == c.ours() && e.lost < 1 })
	if i < 0 {
		return w, errors.New("there is no run of the stream alone to set it against")
	}
	w.added = w.p95 - earlier[i].p95
	w.calm = report.Median(results, func(r trial.Result) time.Duration { return s.calm(r, earlier[i].typical) })
	w.refill = report.Median(results, func(r trial.Result) time.Duration {
		if took, ok := s.Refill(r.Run, linkmodel.StepUp, refillUse); ok {
			return took
		}
		return never
	})
	return w, nil
}

func (s scenario) firstFrame(r trial.Result) time.Duration {
	if i := slices.IndexFunc(r.Frames, func(f linkmodel.Frame) bool { return !f.Lost }); i >= 0 {
		return r.Frames[i].Sent - s.StreamAt
	}
	return never
}

// calm counts from a late stream's start, or else from the step down. A stream that
// is disturbed within the last keyframe's reach of the end was never calm.
func (s scenario) calm(r, baseline trial.Result) time.Duration {
	from, to, least := linkmodel.StepDown, linkmodel.StepUp, time.Duration(0)
	if s.StreamAt > 0 {
		from, to, least = s.StreamAt, s.Length, s.firstFrame(r)
	}
	took := max(linkmodel.Calm(r.Run, baseline.Run, from, to, calmLimit), least)
	if took > to-from-2*time.Second {
		return never
	}
	return took
}

// summary describes one run, for whoever watches the progress.
func (s scenario) summary(r trial.Result) string {
	text := fmt.Sprintf("use %s, %s of the TCP payload kept", report.Percent(s.Use(r.Run)), report.Percent(r.Kept))
	if s.Stream > 0 {
		at := func(quantile float64) string { delay, _ := s.Delay(r.Run, quantile); return ms(delay) }
		text += fmt.Sprintf("; delay p50 %s, p94.5 %s, p95 %s, p95.5 %s, worst %s; UDP %s", at(0.5), at(0.945), at(0.95), at(0.955), at(1), bits(r.Datagrams))
	}
	return text
}
