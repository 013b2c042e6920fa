package suite

import (
	"fmt"
	"strings"
	"time"
)

// goal is a part of a target, in words, and whether it was reached.
type goal struct {
	text string
	met  bool
}

// verdict says whether a row meets the scenario's target, if that has one which
// needs no rival.
func (s scenario) verdict(r row) string {
	added := func(most time.Duration) goal {
		return goal{"added p95 ≤ " + ms(most), r.added <= most && r.lost < 1}
	}
	use := func(least float64) goal { return goal{fmt.Sprintf("use ≥ %.0f%%", 100*least), r.use >= least} }
	within := func(what string, took, most time.Duration) goal {
		return goal{what + " within " + seconds(most), took <= most}
	}
	if s.recorded() {
		return judge(added(100*time.Millisecond), use(0.55))
	}
	linkA := []goal{added(20 * time.Millisecond), {"no frame lost", r.lost == 0}, use(0.9)}
	return judge(map[string][]goal{
		"link-a":          linkA,
		"link-a-bbr":      linkA,
		"jitter":          {added(25 * time.Millisecond), use(0.85)},
		"loss":            {added(25 * time.Millisecond), use(0.75)},
		"step":            {within("calm", r.calm, 1500*time.Millisecond), within("refilled", r.refill, 4*time.Second)},
		"satellite-files": {use(0.85)},
		"satellite":       {use(0.6)},
		"fast":            {use(0.8), {"under half a core", r.cpu < 0.5}},
		"late-stream":     {within("calm", r.calm, 2*time.Second)},
	}[s.Name]...)
}

// againstRivals is the verdict on the targets that are set by rsync.
func (s scenario) againstRivals(ours row, rows []row) string {
	var best *row
	for _, r := range rows {
		switch {
		case s.Name == "files" && r.kind == rsync:
			return percent(ours.goodput/r.goodput) + " of its goodput; " + judge(goal{"95% of rsync's goodput", ours.goodput >= 0.95*r.goodput})
		case s.recorded() && r.kind == capped && r.use >= ours.use-sameUse && (best == nil || r.added < best.added):
			best = &r
		}
	}
	if best == nil {
		return ""
	}
	return fmt.Sprintf("%s at %s use, against %s at %s for the best cap with as much; %s", ms(ours.added), percent(ours.use),
		ms(best.added), percent(best.use), judge(goal{"less delay than any cap", ours.added < best.added}))
}

func judge(goals ...goal) string {
	var missed []string
	for _, g := range goals {
		if !g.met {
			missed = append(missed, g.text)
		}
	}
	switch {
	case len(goals) == 0:
		return ""
	case len(missed) == 0:
		return "**target met**"
	}
	return "**target missed**: " + strings.Join(missed, ", ")
}
