// Package serve measures how fast home serves a file on one core, beside Caddy and nginx.
//
// Each server is pinned to one core and wrk to another, on the loopback of a network
// namespace. The files cannot be compressed. An agent publishes them to home and
// stays connected; the rivals serve its folder, and keep no access log. Each server
// must first give a file's very bytes, and is then warmed up with it. Within a run
// the servers take turns, and each run begins with the next of them.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/bench/lab"
	"github.com/fieldcast/fieldcast/internal/bench/report"
	"github.com/fieldcast/fieldcast/internal/bench/syncer"
	"github.com/fieldcast/fieldcast/internal/bench/testbed"
	"github.com/fieldcast/fieldcast/internal/linkmodel"
)

const warmUp, runTime = time.Second, 4 * time.Second

// work is a file's size, and the least share of Caddy's rate that home is to reach.
var work = []struct {
	size  int64
	least float64
}{{4000, 1.5}, {1000_000, 0.7}}

// contest is the servers in their bed.
type contest struct {
	*testbed.Bed
	serverCore, loadCore string
	servers              []server
	progress             *log.Logger
}

// Run prints a table of the median rates of so many runs.
func Run(ctx context.Context, runs int, table, progress io.Writer) (err error) {
	if err := lab.Check(); err != nil {
		return err
	}
	if err := cmp.Or(testbed.Require("caddy", "caddy"), testbed.Require("nginx", "nginx"), testbed.Require("wrk", "wrk"), testbed.Require("taskset", "util-linux")); err != nil {
		return err
	}
	s := &contest{progress: log.New(progress, "", log.Ltime)}
	if s.serverCore, s.loadCore, err = testbed.TwoCores(); err != nil {
		return err
	}
	s.progress.Print("building the programs")
	programs, err := testbed.Build(ctx)
	if err != nil {
		return err
	}
	defer programs.Remove()
	// The lab's link carries nothing.
	err = testbed.With(ctx, lab.Config{Link: linkmodel.LinkA().Link, Congestion: "cubic"}, func(b *testbed.Bed) error {
		s.Bed = b
		return s.run(ctx, programs, runs, table)
	})
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func (s *contest) run(ctx context.Context, programs testbed.Programs, runs int, table io.Writer) (err error) {
	files := make([]syncer.File, len(work))
	for i, w := range work {
		name := fmt.Sprint(w.size, ".bin")
		if files[i], err = syncer.Write(s.Path("folder"), name, syncer.Noise(1, name, w.size)); err != nil {
			return err
		}
	}
	home, err := s.start(ctx, programs, files)
	if err != nil {
		return err
	}
	report.Header(table, "File", "Server", "Requests/s", "Against Caddy", "Slowest and fastest run", "Verdict")
	for i, file := range files {
		rates, err := s.measure(ctx, file, runs)
		if err != nil {
			return err
		}
		if !home.Ready(ctx) {
			return errors.New("the agent did not stay connected")
		}
		median := func(name string) float64 {
			return report.Median(rates[name], func(rate float64) float64 { return rate })
		}
		for _, server := range s.servers {
			name, verdict := server.name, ""
			ratio := median(name) / median(caddyName)
			if name == homeName {
				verdict = report.Judge(report.Want(fmt.Sprint("≥ ", work[i].least, " times Caddy's rate"), ratio >= work[i].least))
			}
			report.Row(table, report.Bytes(file.Size), name, fmt.Sprintf("%.0f", median(name)), fmt.Sprintf("%.2f", ratio),
				fmt.Sprintf("%.0f, %.0f", slices.Min(rates[name]), slices.Max(rates[name])), verdict)
		}
	}
	return nil
}

// measure returns each server's rates, by its name.
func (s *contest) measure(ctx context.Context, file syncer.File, runs int) (map[string][]float64, error) {
	for _, server := range s.servers {
		if got, err := syncer.Read(ctx, server.Site, file.Name); err != nil || got != file {
			return nil, fmt.Errorf("%s does not serve %s: %w", server.name, file.Name, cmp.Or(err, errors.New("its bytes differ")))
		}
		if _, err := s.load(ctx, server, file, warmUp); err != nil {
			return nil, err
		}
	}
	rates := map[string][]float64{}
	for run := range runs {
		for turn := range s.servers {
			server := s.servers[(run+turn)%len(s.servers)]
			rate, err := s.load(ctx, server, file, runTime)
			if err != nil {
				return nil, err
			}
			s.progress.Printf("%s: %s: run %d of %d: %.0f requests/s", report.Bytes(file.Size), server.name, run+1, runs, rate)
			rates[server.name] = append(rates[server.name], rate)
		}
	}
	return rates, nil
}
