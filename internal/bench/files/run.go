package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"runtime"
	"time"

	"github.com/fieldcast/fieldcast/internal/bench/pool"
	"github.com/fieldcast/fieldcast/internal/bench/report"
	"github.com/fieldcast/fieldcast/internal/bench/testbed"
)

// Run prints each scenario's rows to table once they are measured. A trial that
// fails gets a row that says why, and the others go on.
func (p *Plan) Run(ctx context.Context, table, progressTo io.Writer) (err error) {
	if err := p.check(ctx); err != nil {
		return err
	}
	if p.Out, err = testbed.MakeOut(p.Out); err != nil {
		return err
	}
	progress := log.New(progressTo, "", log.Ltime)
	progress.Printf("building the programs; logs go to %s", p.Out)
	programs, err := testbed.Build(ctx)
	if err != nil {
		return err
	}
	defer programs.Remove()
	// A forwarder that wakes must never wait for Go's scheduler.
	runtime.GOMAXPROCS(runtime.NumCPU() + 4*p.Parallel)
	slots, aside := pool.New(p.Parallel), pool.New(p.Parallel)
	defer slots.Wait()
	defer aside.Wait()
	results := make([][]pool.Pending[[]figure], len(p.scenarios))
	for i, s := range p.scenarios {
		queue := slots
		if s.load == noSlot {
			queue = aside
		}
		for _, c := range s.contenders {
			results[i] = append(results[i], pool.Submit(ctx, queue, 1, s.load == allSlots, func(int) ([]figure, error) {
				began := time.Now()
				progress.Printf("%s: %s: begins", s.name, c)
				defer func() { progress.Printf("%s: %s: took %.0f s", s.name, c, time.Since(began).Seconds()) }()
				return s.measure(ctx, trial{p.Options, programs, s.name, c})
			}))
		}
	}
	return p.print(ctx, table, results)
}

func (p *Plan) print(ctx context.Context, table io.Writer, results [][]pool.Pending[[]figure]) error {
	report.Header(table, "Work", "Contender", "Result", "Notes", "Verdict")
	failures := 0
	for i, s := range p.scenarios {
		var rows []row
		for j, c := range s.contenders {
			runs, err := results[i][j]()
			if ctx.Err() != nil {
				return errors.New("interrupted")
			}
			// A trial that failed may have measured some of its work.
			for _, f := range runs[0] {
				rows = append(rows, row{c, f})
			}
			if err != nil {
				failures++
				rows = append(rows, row{c, figure{work: s.name, notes: "failed: " + err.Error()}})
			}
		}
		printRows(table, rows)
	}
	if failures > 0 {
		return fmt.Errorf("%d of the trials failed", failures)
	}
	return nil
}
