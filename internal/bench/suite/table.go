package suite

import (
	"fmt"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/internal/bench/report"
)

func (s scenario) cells(r row) []string {
	var added, lost, use, goodput string
	if s.Stream > 0 {
		lost = report.Percent(r.lost)
	}
	if r.kind != alone {
		if use, goodput = report.Percent(r.use), kilobytes(r.goodput); s.Stream > 0 && r.lost < 1 {
			added = ms(r.added)
		}
	}
	return []string{s.Name, r.label, added, lost, use, goodput, lateness(r.late, r.worst), strings.Join(s.notes(r), "; ")}
}

func (s scenario) notes(r row) (notes []string) {
	add := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	switch {
	case r.kind == alone:
		add("p95 %s", ms(r.p95))
		if add("%s on the wire", bits(r.typical.Datagrams)); s.StreamAt > 0 {
			add("first frame %s", after(r.firstFrame))
		}
		return notes
	case s.StreamAt > 0 && r.calm != never:
		add("calm %s after the request, %s after the first frame", report.Seconds(r.calm), report.Seconds(max(r.calm-r.firstFrame, 0)))
	case s.StreamAt > 0:
		add("calm never; first frame %s", after(r.firstFrame))
	case s.Name == "step":
		add("calm %s; refilled %s", after(r.calm), after(r.refill))
	}
	if c := r.typical.Connections; r.ours() {
		add("connections: most %d, last %d; CPU %.0f%%", c.Most, c.Last, 100*r.cpu)
	}
	if r.runs > 1 {
		add("median of %d", r.runs)
	}
	if verdict := s.verdict(r); verdict != "" && r.kind == paced {
		add("%s", verdict)
	}
	return notes
}

func ms(d time.Duration) string {
	return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
}
func kilobytes(rate float64) string { return fmt.Sprintf("%.0f KB/s", rate/1000) }
func bits(rate float64) string      { return fmt.Sprintf("%.0f kbit/s", rate*8/1000) }

func lateness(p99, worst time.Duration) string {
	return fmt.Sprintf("%.1f, %.1f ms", 1000*p99.Seconds(), 1000*worst.Seconds())
}

func after(d time.Duration) string {
	if d == never {
		return "never"
	}
	return "after " + report.Seconds(d)
}
