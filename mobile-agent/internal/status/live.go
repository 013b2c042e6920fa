package status

import (
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// loadLive fills in what the state knows about streams and feeds.
func (s *Status) loadLive(st *state.State) error {
	names, err := st.LiveNames()
	s.PrivateNames = []protocol.Name{}
	for _, n := range names {
		if n.Private {
			s.PrivateNames = append(s.PrivateNames, n.Name)
		}
	}
	return err
}
