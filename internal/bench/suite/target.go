package suite

import (
	"fmt"
	"time"

	"github.com/fieldcast/fieldcast/internal/bench/report"
)

// verdict says whether a row meets the scenario's target, if that has one which
// needs no rival.
func (s scenario) verdict(r row) string {
	added := func(most time.Duration) report.Goal {
		return report.Want("added p95 ≤ "+ms(most), r.added <= most && r.lost < 1)
	}
	use := func(least float64) report.Goal {
		return report.Want(fmt.Sprintf("use ≥ %.0f%%", 100*least), r.use >= least)
	}
	within := func(what string, took, most time.Duration) report.Goal {
		return report.Want(what+" within "+report.Seconds(most), took <= most)
	}
	if s.recorded() {
		return report.Judge(added(100*time.Millisecond), use(0.55))
	}
	linkA := []report.Goal{added(20 * time.Millisecond), report.Want("no frame lost", r.lost == 0), use(0.9)}
	return report.Judge(map[string][]report.Goal{
		"link-a":          linkA,
		"link-a-bbr":      linkA,
		"jitter":          {added(25 * time.Millisecond), use(0.85)},
		"loss":            {added(25 * time.Millisecond), use(0.75)},
		"step":            {within("calm", r.calm, 1500*time.Millisecond), within("refilled", r.refill, 4*time.Second)},
		"satellite-files": {use(0.85)},
		"satellite":       {use(0.6)},
		"fast":            {use(0.8), report.Want("under half a core", r.cpu < 0.5)},
		"late-stream":     {within("calm", r.calm, 2*time.Second)},
	}[s.Name]...)
}

// againstRivals is the verdict on the targets that are set by rsync.
func (s scenario) againstRivals(ours row, rows []row) string {
	var best *row
	for _, r := range rows {
		switch {
		case s.Name == "files" && r.kind == rsync:
			return report.Percent(ours.goodput/r.goodput) + " of its goodput; " + report.Judge(report.Want("95% of rsync's goodput", ours.goodput >= 0.95*r.goodput))
		case s.recorded() && r.kind == capped && r.use >= ours.use-sameUse && (best == nil || r.added < best.added):
			best = &r
		}
	}
	if best == nil {
		return ""
	}
	return fmt.Sprintf("%s at %s use, against %s at %s for the best cap with as much; %s", ms(ours.added), report.Percent(ours.use),
		ms(best.added), report.Percent(best.use), report.Judge(report.Want("less delay than any cap", ours.added < best.added)))
}
