// Package suite chooses the trials of the uplink benchmark, and turns what they
// measured into tables and plots.
package suite

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/internal/bench/report"
	"github.com/fieldcast/fieldcast/internal/linkmodel"
)

// The values of --only.
const paced, connections, off, rsync, capped = "paced", "connections", "off", "rsync", "capped"

const paperName = "paper"

// Options are the command's flags.
type Options struct {
	Scenarios, Traces, Only []string
	Runs, Parallel          int
	Out                     string
}

// Plan is options that have been checked.
type Plan struct {
	Options
	scenarios []scenario
	paper     bool
}

type scenario struct {
	linkmodel.Scenario
	congestion string
}

func (s scenario) recorded() bool {
	_, ok := s.Link.Capacity.(linkmodel.Trace)
	return ok
}

func builtIn() (all []scenario) {
	for _, s := range linkmodel.Scenarios() {
		if all = append(all, scenario{s, "cubic"}); s.Name == linkmodel.LinkA().Name {
			s.Name += "-bbr"
			all = append(all, scenario{s, "bbr"})
		}
	}
	return all
}

// ScenarioNames returns the values of --scenario.
func ScenarioNames() (names []string) {
	for _, s := range builtIn() {
		names = append(names, s.Name)
	}
	return append(names, paperName)
}

// ContenderNames returns the values of --only.
func ContenderNames() []string { return []string{paced, connections, off, rsync, capped} }

// NewPlan checks the options and reads the traces.
func NewPlan(o Options) (*Plan, error) {
	if o.Runs < 1 || o.Parallel < 1 {
		return nil, errors.New("--runs and --parallel must be at least 1")
	}
	if err := errors.Join(report.Among("--scenario", o.Scenarios, ScenarioNames()), report.Among("--only", o.Only, ContenderNames())); err != nil {
		return nil, err
	}
	if len(o.Scenarios)+len(o.Traces) == 0 {
		o.Scenarios = ScenarioNames()
	}
	p := &Plan{Options: o, paper: slices.Contains(o.Scenarios, paperName)}
	p.scenarios = slices.DeleteFunc(builtIn(), func(s scenario) bool { return !slices.Contains(o.Scenarios, s.Name) })
	taken := ScenarioNames()
	for _, path := range o.Traces {
		s, err := readTrace(path)
		if err != nil {
			return nil, err
		}
		if slices.Contains(taken, s.Name) {
			return nil, fmt.Errorf("--trace %s: there is a scenario named %s already: rename the file", path, s.Name)
		}
		p.scenarios, taken = append(p.scenarios, s), append(taken, s.Name)
	}
	p.paper = p.paper && (p.wants(paced) || p.wants(connections))
	p.scenarios = slices.DeleteFunc(p.scenarios, func(s scenario) bool { return len(p.contenders(s)) == 0 })
	if len(p.scenarios) == 0 && !p.paper {
		return nil, errors.New("--only leaves nothing to run in these scenarios")
	}
	return p, nil
}

func readTrace(path string) (scenario, error) {
	file, err := os.Open(path)
	if err != nil {
		return scenario{}, fmt.Errorf("--trace: %w", err)
	}
	defer file.Close()
	trace, err := linkmodel.ReadTrace(file)
	if err != nil {
		return scenario{}, fmt.Errorf("--trace %s: %w", path, err)
	}
	s := scenario{linkmodel.Cellular(strings.TrimSuffix(filepath.Base(path), ".up"), trace), "cubic"}
	if s.spare() <= 0 {
		return s, fmt.Errorf("--trace %s: on average it is too slow for the stream alone", path)
	}
	return s, nil
}

func (p *Plan) wants(contender string) bool {
	return len(p.Only) == 0 || slices.Contains(p.Only, contender)
}
