package suite

import (
	"context"
	"math"
	"slices"

	"github.com/fieldcast/fieldcast/internal/bench/pool"
	"github.com/fieldcast/fieldcast/internal/bench/report"
	"github.com/fieldcast/fieldcast/internal/bench/trial"
	"github.com/fieldcast/fieldcast/internal/linkmodel"
)

const (
	// A link faster than busyRate keeps the processors too busy to share them.
	busyRate = 20 * linkmodel.Mbit
	// Uses that differ by no more than sameUse are equal; matchTries caps are tried to get there.
	sameUse, matchTries = 0.02, 3
)

type queued struct {
	contender
	results pool.Pending[trial.Result]
}

func (r *runner) runScenarios(ctx context.Context) error {
	queues := make([][]queued, len(r.scenarios))
	for i, s := range r.scenarios {
		for _, c := range r.contenders(s) {
			queues[i] = append(queues[i], r.queue(ctx, s, c))
		}
	}
	if len(r.scenarios) > 0 {
		report.Header(r.table, "Scenario", "Contender", "Added p95", "Frames lost", "Use", "Goodput", "Link late: p99, worst", "Notes")
	}
	for i, s := range r.scenarios {
		if err := r.report(ctx, s, queues[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) queue(ctx context.Context, s scenario, c contender) queued {
	runs := 1
	if c.ours() && c.kind != alone {
		runs = r.Runs
	}
	return queued{c, pool.Submit(ctx, r.pool, runs, s.spare() > busyRate, func(run int) (trial.Result, error) {
		r.progress.Printf("%s: %s: run %d of %d", s.Name, c.label, run, runs)
		result, err := trial.Run(ctx, r.setup(s.Name+"-"+c.file, s.congestion, run), s.Scenario, c.system, c.kind != alone)
		if err == nil {
			r.progress.Printf("%s: %s: run %d: %s", s.Name, c.label, run, s.summary(result))
		}
		return result, err
	})}
}

// report prints a scenario's rows as they come, and draws its plot.
func (r *runner) report(ctx context.Context, s scenario, queue []queued) error {
	var rows []row
	collect := func(q queued) (ok bool) {
		results, err := q.results()
		if err == nil {
			var measured row
			if measured, err = s.newRow(q.contender, results, rows); err == nil {
				rows = append(rows, measured)
				report.Row(r.table, s.cells(measured)...)
			}
		}
		if err != nil && ctx.Err() == nil {
			r.failures++
			report.Row(r.table, s.Name, q.label, "", "", "", "", "", "failed: "+err.Error())
		}
		return err == nil
	}
	for _, q := range queue {
		collect(q)
	}
	ours := slices.IndexFunc(rows, func(r row) bool { return r.kind == paced })
	if ours >= 0 && s.recorded() && r.wants(capped) {
		// rsync falls short of its cap whenever the link does, so the cap is corrected.
		goal := rows[ours]
		rate := goal.goodput
		for range matchTries {
			if !collect(r.queue(ctx, s, cappedAt(rate))) {
				break
			}
			use := rows[len(rows)-1].use
			if math.Abs(use-goal.use) <= sameUse || use == 0 {
				break
			}
			rate *= goal.use / use
		}
	}
	if err := ctx.Err(); err != nil || len(rows) == 0 {
		return err
	}
	if ours >= 0 {
		if verdict := s.againstRivals(rows[ours], rows); verdict != "" {
			report.Row(r.table, s.Name, "paced against rsync", "", "", "", "", "", verdict)
		}
	}
	return r.draw(s.Name, s.plot(rows))
}
