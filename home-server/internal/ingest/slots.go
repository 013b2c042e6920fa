package ingest

import (
	"maps"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// claimLasts is how long a site that was told to wait keeps its share.
const claimLasts = 5 * time.Second

// Ceilings bound the connections that carry updates.
type Ceilings struct{ PerAgent, Overall int }

// slots shares the connections out. When they run short, each site that holds or
// awaits one gets an equal share, and agents above theirs suspend transfers.
type slots struct {
	Ceilings

	mu      sync.Mutex
	total   int
	claimed map[protocol.Site]claim
}

type claim struct {
	held    int
	refused time.Time
}

func newSlots(c Ceilings) *slots { return &slots{Ceilings: c, claimed: map[protocol.Site]claim{}} }

// ceiling is the most connections that site may hold now.
func (s *slots) ceiling(site protocol.Site) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.share(site)
}

func (s *slots) share(site protocol.Site) int {
	maps.DeleteFunc(s.claimed, func(_ protocol.Site, c claim) bool { return c.held == 0 && time.Since(c.refused) > claimLasts })
	sites := len(s.claimed)
	if _, counted := s.claimed[site]; !counted {
		sites++
	}
	return min(s.PerAgent, max(1, s.Overall/sites))
}

func (s *slots) take(site protocol.Site) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	share := s.share(site)
	c := s.claimed[site]
	free := c.held < share && s.total < s.Overall
	if free {
		c.held++
		s.total++
	} else {
		c.refused = time.Now()
	}
	s.claimed[site] = c
	return free
}

func (s *slots) release(site protocol.Site) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.claimed[site]
	c.held--
	s.total--
	s.claimed[site] = c
}
