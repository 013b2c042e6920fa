package suite

import (
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/fieldcast/fieldcast/internal/bench/chart"
	"github.com/fieldcast/fieldcast/internal/bench/report"
	"github.com/fieldcast/fieldcast/internal/linkmodel"
)

// plotStep is the time that each point of a plot sums up.
const plotStep = 500 * time.Millisecond

func (r *runner) draw(name string, figure chart.Figure) error {
	path := filepath.Join(r.Out, name+".svg")
	r.progress.Printf("drawing %s", path)
	return os.WriteFile(path, figure.SVG(), 0o644)
}

// plot shows each row's typical run.
func (s scenario) plot(rows []row) chart.Figure {
	delay := chart.Panel{Y: "Median delay of frames, in ms (a gap: none arrived)", Log: true}
	rate := chart.Panel{Y: "Upload rate, in KB/s"}
	for _, r := range rows {
		if r.kind == alone {
			continue
		}
		delay.Lines = append(delay.Lines, s.line(r.label, func(t time.Duration) float64 { return delayFrom(r.typical.Run, t) }))
		rate.Lines = append(rate.Lines, s.line(r.label, func(t time.Duration) float64 { return r.typical.Goodput(t, t+plotStep) / 1000 }))
	}
	figure := chart.Figure{Title: s.Name, X: "Seconds", Panels: []chart.Panel{delay, rate}}
	if s.Stream == 0 {
		figure.Panels = figure.Panels[1:]
	}
	return figure
}

func (s scenario) line(name string, value func(from time.Duration) float64) chart.Line {
	line := chart.Line{Name: name}
	for t := time.Duration(0); t+plotStep <= s.Length; t += plotStep {
		line.Points = append(line.Points, [2]float64{(t + plotStep/2).Seconds(), value(t)})
	}
	return line
}

func delayFrom(r linkmodel.Run, t time.Duration) float64 {
	var delays []time.Duration
	for _, f := range r.Frames {
		if !f.Lost && f.Sent >= t && f.Sent < t+plotStep {
			delays = append(delays, f.Delay)
		}
	}
	if len(delays) == 0 {
		return math.NaN()
	}
	return report.Median(delays, time.Duration.Seconds) * 1000
}
