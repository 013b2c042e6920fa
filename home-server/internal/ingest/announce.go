package ingest

import (
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

func (s *session) worded(err error) error {
	if err == nil {
		return nil
	}
	return s.Refusal(s.site, err)
}

// setLinks passes over a repeat of an earlier list, which would bring a revoked link back.
func (s *session) setLinks(m *protocol.Links) error {
	err := m.Check()
	if err == nil && m.Serial >= s.linked {
		s.linked, err = m.Serial, s.catalog.SetLinks(s.grant, m.Links)
	}
	if err != nil {
		return s.worded(err)
	}
	return s.conn.Send(&protocol.Linked{Serial: s.linked})
}

func (s *session) announce(a *protocol.Announce) error {
	announced, err := s.catalog.Announce(s.grant, a)
	var demands []catalog.Demand
	if err == nil {
		paths := make([]protocol.Path, len(a.Entries))
		for i, e := range a.Entries {
			paths[i] = e.Path
		}
		demands, err = s.catalog.Demands(s.grant, paths)
	}
	if err == nil && s.inherited.Files > 0 && !a.More {
		s.inherited, err = s.catalog.Inheritance(s.grant)
	}
	// Only the files of an earlier device can keep a restored site held now.
	if err == nil && !a.More && (s.held || s.inherited.Files > 0) {
		err = s.checkHold()
	}
	if err != nil {
		return s.Refusal(s.site, err)
	}
	s.announced = announced
	s.mu.Lock()
	s.wants.held = a.Waits.Requests > 0
	s.mu.Unlock()
	before := s.presence()
	s.pull.Store(a.Pull)
	s.confirmed.Store(!a.More && !a.Unconfirmed)
	if s.presence() != before {
		if err := s.tell(s.presence()); err != nil {
			return s.Refusal(s.site, err)
		}
	}
	return s.report(protocol.Stats{Told: !a.More}, demands)
}

func (s *session) checkHold() error {
	standing, err := s.catalog.Standing(s.site)
	s.held = standing.Held
	return err
}

// reportRelease tells the agent once the operator has released its site.
func (s *session) reportRelease() error {
	if !s.held {
		return nil
	}
	if err := s.checkHold(); err != nil || s.held {
		return s.worded(err)
	}
	return s.report(protocol.Stats{}, nil)
}
