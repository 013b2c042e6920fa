package ingest

import (
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// reportEvery spaces the STATS that nobody asked for.
	reportEvery = 200 * time.Millisecond
	// wantEvery spaces the reports on one path, however many people read it.
	wantEvery = 2 * time.Second
)

// wants are the paths that readers asked for lately.
type wants struct {
	unreported []protocol.Path
	seen       map[protocol.Path]bool
	since      time.Time
}

func (s *session) want(path protocol.Path) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := &s.wants
	if time.Since(w.since) > wantEvery {
		w.seen, w.since = map[protocol.Path]bool{}, time.Now()
	}
	if !w.seen[path] && len(w.unreported) < protocol.MaxEntries {
		w.seen[path] = true
		w.unreported = append(w.unreported, path)
		s.notify()
	}
}

func (s *session) notify() {
	select {
	case s.news <- struct{}{}:
	default:
	}
}

// reportBacklog opens a session with everything that home lacks.
func (s *session) reportBacklog() (err error) {
	if s.announced, err = s.catalog.Announced(s.grant); err != nil {
		return s.refusal(s.site, err)
	}
	for after := protocol.Path(""); ; {
		demands, err := s.catalog.Backlog(s.grant, after)
		if err != nil {
			return s.refusal(s.site, err)
		}
		more := len(demands) == protocol.MaxEntries
		if err := s.report(protocol.Stats{More: more}, demands); err != nil || !more {
			return err
		}
		after = demands[len(demands)-1].Path
	}
}

// reportNews tells of progress, of reads of what home lacks, and of a new ceiling.
func (s *session) reportNews() (err error) {
	var stats protocol.Stats
	s.mu.Lock()
	wanted := s.wants.unreported
	s.wants.unreported = nil
	for _, t := range s.transfers {
		if offset, moved := t.progress(); moved {
			stats.Progress = append(stats.Progress, offset)
		}
	}
	s.mu.Unlock()
	var demands []catalog.Demand
	if len(wanted) > 0 {
		if demands, err = s.catalog.Demands(s.grant, wanted); err != nil {
			return s.refusal(s.site, err)
		}
	}
	if len(demands) == 0 && len(stats.Progress) == 0 && s.slots.ceiling(s.site) == s.toldCeiling {
		return nil
	}
	return s.report(stats, demands)
}

func (s *session) report(stats protocol.Stats, demands []catalog.Demand) error {
	s.toldCeiling = s.slots.ceiling(s.site)
	stats.Announced, stats.Ceiling = s.announced, s.toldCeiling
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
