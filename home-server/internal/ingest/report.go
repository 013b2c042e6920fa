package ingest

import (
	"maps"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

// reportEvery spaces the STATS that nobody asked for.
const reportEvery = 200 * time.Millisecond

// reviewEvery is how often a session looks whether the mesh is still to be waited for, lost files still lost, and its site still held.
const reviewEvery = 5 * time.Second

func (s *session) note(news func(*wants) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if news(&s.wants) {
		s.news.Wake()
	}
}

// reportBacklog opens a session with everything that home lacks.
func (s *session) reportBacklog() error {
	stats, err := s.catalog.Cursor(s.grant)
	if s.announced = stats.Announced; err == nil {
		s.inherited, err = s.catalog.Inheritance(s.grant)
	}
	if err == nil {
		stats.Rules, err = s.catalog.RulesDigest(s.site)
	}
	if err != nil {
		return s.Refusal(s.site, err)
	}
	for after := protocol.Path(""); ; {
		demands, err := s.catalog.Backlog(s.grant, after)
		if err != nil {
			return s.Refusal(s.site, err)
		}
		if stats.More = len(demands) == protocol.MaxEntries; stats.More {
			after = demands[len(demands)-1].Path
		}
		if err := s.report(stats, demands); err != nil || !stats.More {
			return err
		}
		stats.Known = nil
	}
}

// reportOverdue asks the agent for what the mesh has not brought after all.
func (s *session) reportOverdue() error {
	for page := range slices.Chunk(slices.Collect(maps.Keys(s.coming)), protocol.MaxEntries) {
		for _, path := range page {
			delete(s.coming, path)
		}
		demands, err := s.catalog.Demands(s.grant, page)
		if err != nil {
			return s.Refusal(s.site, err)
		}
		if demands = s.putOff(demands); len(demands) > 0 || len(s.coming) == 0 {
			if err := s.report(protocol.Stats{}, demands); err != nil {
				return err
			}
		}
	}
	return nil
}

// putOff returns the demands that are for the agent now.
func (s *session) putOff(demands []catalog.Demand) []catalog.Demand {
	return slices.DeleteFunc(demands, func(d catalog.Demand) bool {
		if d.Coming {
			s.coming[d.Path] = true
		}
		return d.Coming
	})
}

// reportNews tells of progress, of reads of what home lacks, and of a new ceiling.
func (s *session) reportNews() (err error) {
	var stats protocol.Stats
	s.mu.Lock()
	wanted, checks := s.wants.take()
	for _, t := range s.transfers {
		if offset, moved := t.progress(); moved {
			stats.Progress = append(stats.Progress, offset)
		}
	}
	s.mu.Unlock()
	if len(checks) > 0 {
		if err := s.conn.Send(&protocol.Check{Paths: checks}); err != nil {
			return err
		}
	}
	var demands []catalog.Demand
	if len(wanted) > 0 {
		if demands, err = s.catalog.Demands(s.grant, wanted); err != nil {
			return s.Refusal(s.site, err)
		}
	}
	if len(demands) == 0 && len(stats.Progress) == 0 && s.slots.ceiling(s.site) == s.toldCeiling {
		return nil
	}
	return s.report(stats, demands)
}

func (s *session) report(stats protocol.Stats, demands []catalog.Demand) error {
	demands, s.toldCeiling = s.putOff(demands), s.slots.ceiling(s.site)
	stats.Announced, stats.Ceiling, stats.Inherited, stats.Coming = s.announced, s.toldCeiling, s.inherited, len(s.coming) > 0
	stats.Held = s.held
	for _, d := range demands {
		stats.Resources = append(stats.Resources, d.Resource)
	}
	err := s.conn.Send(&stats)
	for _, d := range demands {
		if d.Wanted && err == nil {
			err = s.conn.Send(&protocol.Want{Version: d.Version, Missing: d.Missing})
		}
	}
	return err
}
