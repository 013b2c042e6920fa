package files

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/internal/bench/lab"
	"github.com/fieldcast/fieldcast/internal/bench/report"
)

// figure is what one contender did with one item of work.
type figure struct {
	work, result, notes string
	// value is what bounds compare.
	value float64
	// goals and bounds are the target, by which only Fieldcast's defaults are judged.
	goals  []report.Goal
	bounds []bound
}

// bound is a goal that a rival's value sets.
type bound struct {
	rival contender
	text  string
	holds func(value, rivals float64) bool
}

func atMost(share float64) func(value, rivals float64) bool {
	return func(value, rivals float64) bool { return value <= share*rivals }
}

// onWire is the figure of work that is judged by its bytes.
func onWire(work string, c lab.Counts) figure {
	return figure{work: work, result: report.Bytes(c.Both().IP), notes: directions(c), value: float64(c.Both().IP)}
}

func directions(c lab.Counts) string {
	return fmt.Sprintf("%s up, %s down; TCP payload %s", report.Bytes(c.Up.IP), report.Bytes(c.Down.IP), report.Bytes(c.Both().Payload))
}

func within(size, most int64, unit string) report.Goal {
	return report.Want("≤ "+report.Bytes(most)+unit, size <= most)
}

type row struct {
	by contender
	figure
}

// printRows puts the rows of each item of work together.
func printRows(table io.Writer, rows []row) {
	first := func(r row) int { return slices.IndexFunc(rows, func(other row) bool { return other.work == r.work }) }
	for _, r := range slices.SortedStableFunc(slices.Values(rows), func(a, b row) int { return first(a) - first(b) }) {
		report.Row(table, r.work, r.by.String(), r.result, r.notes, r.verdict(rows))
	}
}

// verdict never calls a target met if a rival that sets it is not among rows.
func (r row) verdict(rows []row) string {
	if r.by != ours {
		return ""
	}
	goals := slices.Clone(r.goals)
	var absent []string
	for _, b := range r.bounds {
		if i := slices.IndexFunc(rows, func(other row) bool { return other.by == b.rival && other.work == r.work }); i >= 0 {
			goals = append(goals, report.Want(b.text, b.holds(r.value, rows[i].value)))
		} else {
			absent = append(absent, b.rival.String())
		}
	}
	if len(absent) > 0 {
		return "no verdict without " + strings.Join(absent, " and ")
	}
	return report.Judge(goals...)
}
