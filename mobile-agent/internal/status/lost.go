package status

import (
	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// mostLostFaults leaves room for other faults in what the operator is told.
const mostLostFaults = 10

// LostFile says what it means that a file is lost, and what can be done.
func LostFile(path protocol.Path) string {
	return string(path) + " is lost: it was delivered, but home lacks it now, and so does the folder; put it back here, " +
		"ask the operator for `home-server check --repair-from BACKUP`, or give it up with `mobile-agent remove`"
}

func (s *Status) loadLost(st *state.State) error {
	paths, err := st.LostPaths()
	s.Lost = append([]protocol.Path{}, paths...)
	for _, path := range paths[:min(len(paths), mostLostFaults)] {
		s.Faults = append(s.Faults, LostFile(path))
	}
	if more := len(paths) - mostLostFaults; more > 0 {
		s.Faults = append(s.Faults, english.Plural(more, "more file is", "more files are")+" lost: `mobile-agent status --json` names all")
	}
	return err
}
