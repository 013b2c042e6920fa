package suite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/fieldcast/fieldcast/internal/bench/lab"
	"github.com/fieldcast/fieldcast/internal/bench/pool"
	"github.com/fieldcast/fieldcast/internal/bench/testbed"
	"github.com/fieldcast/fieldcast/internal/bench/trial"
)

// runner carries out a plan.
type runner struct {
	*Plan
	tools    trial.Tools
	pool     *pool.Pool
	table    io.Writer
	progress *log.Logger
	failures int
}

// Run prints each row to table as it is measured. A trial that fails gets a row
// that says why, and the others go on.
func (p *Plan) Run(ctx context.Context, table, progress io.Writer) (err error) {
	if err := lab.Check(); err != nil {
		return err
	}
	r := &runner{Plan: p, pool: pool.New(p.Parallel), table: table, progress: log.New(progress, "", log.Ltime)}
	if err := r.findRivals(); err != nil {
		return err
	}
	if r.Out, err = testbed.MakeOut(r.Out); err != nil {
		return err
	}
	r.progress.Printf("building the programs; plots and logs go to %s", r.Out)
	if r.tools.Programs, err = testbed.Build(ctx); err != nil {
		return err
	}
	defer r.tools.Remove()
	// A forwarder that wakes must never wait for Go's scheduler.
	runtime.GOMAXPROCS(runtime.NumCPU() + 2*p.Parallel)
	defer r.pool.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err = r.runScenarios(ctx); err == nil && p.paper {
		err = r.runPaper(ctx)
	}
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted")
	case err == nil && r.failures > 0:
		return fmt.Errorf("%d of the rows could not be measured", r.failures)
	}
	return err
}

func (r *runner) findRivals() (err error) {
	const hint = "or leave the rivals out with --only paced,connections,off"
	for _, s := range r.scenarios {
		for _, c := range r.contenders(s) {
			if c.ours() {
				continue
			}
			if r.tools.Rsync, err = exec.LookPath("rsync"); err != nil {
				return errors.New("rsync is not on PATH: install it (on Debian, apt install rsync), " + hint)
			}
			if r.tools.MediaMTX, err = exec.LookPath("mediamtx"); err != nil && s.Stream > 0 {
				return errors.New("mediamtx is not on PATH: install it (micromamba install -c conda-forge mediamtx), " + hint)
			}
		}
	}
	return nil
}

// setup is for one run, counted from 1. Runs with one number share a seed.
func (r *runner) setup(name, congestion string, run int) trial.Setup {
	return trial.Setup{Tools: r.tools, Congestion: congestion, Seed: uint64(run), Log: filepath.Join(r.Out, "logs", fmt.Sprintf("%s-%d.log", name, run))}
}
