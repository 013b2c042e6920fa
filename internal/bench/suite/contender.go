package suite

import (
	"fmt"
	"math"

	"github.com/fieldcast/fieldcast/internal/bench/trial"
)

// alone is the kind of a contender that uploads nothing.
const alone = "alone"

// contender is one row of a scenario.
type contender struct {
	// kind is a value of --only, or alone.
	kind, label string
	// file is its part in the names of files.
	file   string
	system trial.System
}

func (c contender) ours() bool {
	_, ok := c.system.(trial.Fieldcast)
	return ok
}

// contenders returns a scenario's rows, each system's stream alone before its others.
func (p *Plan) contenders(s scenario) (all []contender) {
	add := func(baseline contender, others []contender) {
		if len(others) > 0 && s.Stream > 0 {
			all = append(all, baseline)
		}
		all = append(all, others...)
	}
	var ours, rivals []contender
	for _, kind := range []string{paced, connections, off} {
		if p.wants(kind) {
			ours = append(ours, contender{kind, "Fieldcast " + kind, kind, trial.Fieldcast{"--governor", kind}})
		}
	}
	if p.wants(rsync) {
		rivals = append(rivals, contender{rsync, "rsync", rsync, trial.Rivals{}})
	}
	if p.wants(capped) && s.Stream > 0 {
		for _, rate := range s.caps() {
			rivals = append(rivals, cappedAt(rate))
		}
	}
	// With no governor, the baseline has none of a governor's own traffic in it.
	add(contender{alone, "Fieldcast, stream alone", alone, trial.Fieldcast{"--governor", off}}, ours)
	add(contender{alone, "MediaMTX, stream alone", "mediamtx", trial.Rivals{}}, rivals)
	return all
}

func cappedAt(rate float64) contender {
	limit := max(int(math.Round(rate/1024)), 1)
	return contender{capped, fmt.Sprint("rsync --bwlimit=", limit), fmt.Sprint("rsync-", limit), trial.Rivals{Limit: limit}}
}

// caps returns the limits that someone who knew the link would give rsync: 90% of
// what the stream leaves at first or, on a recorded link, shares of its average.
func (s scenario) caps() []float64 {
	if s.recorded() {
		return []float64{0.25 * s.spare(), 0.75 * s.spare()}
	}
	return []float64{0.9 * (s.Link.Capacity.Carried(s.WarmUp)/s.WarmUp.Seconds() - s.Stream)}
}

// spare is the rate that the stream leaves, on average.
func (s scenario) spare() float64 {
	return s.Link.Capacity.Carried(s.Length)/s.Length.Seconds() - s.Stream
}
