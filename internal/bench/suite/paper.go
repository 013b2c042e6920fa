package suite

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/fieldcast/fieldcast/internal/bench/chart"
	"github.com/fieldcast/fieldcast/internal/bench/pool"
	"github.com/fieldcast/fieldcast/internal/bench/report"
	"github.com/fieldcast/fieldcast/internal/bench/trial"
)

// paperRate is what live requires, in the rows in which the governor chooses the count.
const paperRate = 250_000

// runPaper repeats the paper's experiment with each count, and then leaves the count to the governor.
func (r *runner) runPaper(ctx context.Context) error {
	type entry struct {
		flags trial.Fieldcast
		// count is 0 where the governor chooses it.
		count   int
		results pool.Pending[trial.Update]
	}
	var entries []entry
	add := func(kind string, count int, flag, value string) {
		if !r.wants(kind) {
			return
		}
		flags := trial.Fieldcast{"--governor", kind, flag, value}
		entries = append(entries, entry{flags, count, pool.Submit(ctx, r.pool, r.Runs, false, func(run int) (trial.Update, error) {
			r.progress.Printf("%s: %s: run %d of %d", paperName, strings.Join(flags, " "), run, r.Runs)
			return trial.Paper(ctx, r.setup(fmt.Sprint(paperName, "-", kind, "-", count), "cubic", run), flags)
		})})
	}
	for count := 1; count <= trial.PaperFiles; count++ {
		add(connections, count, "--connections", strconv.Itoa(count))
	}
	for _, kind := range []string{connections, paced} {
		add(kind, 0, "--live-rate", fmt.Sprint(paperRate/1000, "KB/s"))
	}
	fmt.Fprintln(r.table)
	report.Header(r.table, "The paper's experiment", "Update time", "Live", "Live in its worst 2 s", "Notes")
	took, live := chart.Line{Name: "--connections N"}, chart.Line{Name: "--connections N"}
	for _, e := range entries {
		results, err := e.results()
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			r.failures++
			report.Row(r.table, strings.Join(e.flags, " "), "", "", "", "failed: "+err.Error())
			continue
		}
		u, note := report.Middle(results, func(u trial.Update) float64 { return -u.Live }), ""
		if e.count == 0 {
			note = fmt.Sprintf("connections: most %d; %s", u.Connections.Most, report.Judge(report.Want("live keeps "+kilobytes(paperRate)+" in every 2 s", u.Worst >= paperRate)))
		} else {
			took.Points = append(took.Points, [2]float64{float64(e.count), u.Took.Seconds()})
			live.Points = append(live.Points, [2]float64{float64(e.count), u.Live / 1000})
		}
		report.Row(r.table, strings.Join(e.flags, " "), report.Seconds(u.Took), kilobytes(u.Live), kilobytes(u.Worst), note)
	}
	if len(took.Points) == 0 {
		return nil
	}
	return r.draw(paperName, chart.Figure{Title: "Ten files of 1 MB beside a saturating live flow, at 10 Mbit/s", X: "Connections", Panels: []chart.Panel{
		{Y: "Update time, in seconds", Lines: []chart.Line{took}}, {Y: "Live throughput, in KB/s", Lines: []chart.Line{live}},
	}})
}
