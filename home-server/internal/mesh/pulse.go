package mesh

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// A server looks at its agents every lookEvery, and after each change to a site. It tells of what differs,
	// and of each agent again after presenceEvery. That is believed for presenceLasts, or until the links that brought it end.
	lookEvery, presenceEvery, presenceLasts = time.Second, 10 * time.Second, 30 * time.Second
	// Reads are passed on every readsEvery, or after beatPause if one has found its file lacking.
	readsEvery, beatPause = 5 * time.Second, 100 * time.Millisecond
	// mostRead bounds the paths whose reads wait for a link, and mostReads what one pulse counts of one.
	mostRead, mostReads = 20_000, 1_000_000
)

// pulses is the state of what floods the mesh unsigned: where agents are, and what readers read.
type pulses struct {
	// believing keeps the catalog and elsewhere in step while a pulse is taken.
	believing sync.Mutex

	mu     sync.RWMutex
	serial int64
	// seen holds the pulses that have come since turned, and before those of the spell before.
	seen, before map[pulseID]bool
	turned       time.Time
	elsewhere    map[protocol.Site]*sighting
	reads        map[protocol.Site]map[protocol.Path]int
	paths        int
	urgent       bool
}

type pulseID struct {
	origin protocol.Hash
	serial int64
}

func (m *Mesh) keepPulsing(ctx context.Context) {
	var told map[protocol.Site]agentState
	var toldAll, toldReads time.Time
	for linked := map[*link]bool{}; ctx.Err() == nil; backoff.Sleep(ctx, beatPause) {
		var due <-chan time.Time
		if links := m.linksFor(""); len(links) > 0 {
			now := time.Now()
			all := now.Sub(toldAll) >= presenceEvery || slices.ContainsFunc(links, func(l *link) bool { return !linked[l] })
			if clear(linked); all {
				toldAll = now
			}
			for _, l := range links {
				linked[l] = true
			}
			told = m.tellPresence(told, all)
			if m.tellReads(now.Sub(toldReads) >= readsEvery) {
				toldReads = now
			}
			due = time.After(lookEvery)
		}
		select {
		case <-m.beat:
		case <-due:
		case <-ctx.Done():
		}
	}
}

func (m *Mesh) origin() protocol.Hash { return wire(keyNumber(m.Catalog.Own.Key)) }

// stamp borrows from the clock, so that serials rise across a restart, and differ between a cluster's nodes.
func (m *Mesh) stamp(pulse protocol.Pulse) protocol.Pulse {
	m.pulses.mu.Lock()
	defer m.pulses.mu.Unlock()
	m.pulses.serial = max(m.pulses.serial+1, time.Now().UnixMicro())
	pulse.Origin, pulse.Serial = m.origin(), m.pulses.serial
	return pulse
}

func (m *Mesh) flood(pulse protocol.Pulse, from *link) {
	for _, l := range m.linksFor(pulse.Site) {
		if l != from && pulse.Reads != nil {
			l.send(&protocol.Pulses{Pulses: []protocol.Pulse{pulse}})
		} else if l != from {
			l.mu.Lock()
			if old := l.presence[pulse.Site]; pulse.Online || !old.Online || old.Origin == pulse.Origin {
				l.presence[pulse.Site] = pulse
			}
			l.mu.Unlock()
			l.news.Wake()
		}
	}
}

func (l *link) feel(m *protocol.Pulses) error {
	for _, pulse := range m.Pulses {
		if len(m.Pulses) > protocol.MaxEntries || max(len(pulse.Reads), len(pulse.Outdated)) > protocol.MaxEntries {
			return protocol.Errorf(protocol.CodeTooLarge, "a PULSES holds at most %d, of %[1]d paths each", protocol.MaxEntries)
		} else if pulse.Site == "" || !l.shares(pulse.Site) {
			return errNotShared(pulse.Site)
		} else if pulse.Origin == l.origin() {
			continue
		}
		news, err := l.hearPulse(pulse)
		if err != nil {
			return err
		}
		if !news {
			continue
		}
		l.flood(pulse, l)
		for path, times := range pulse.Reads {
			if err := l.count(pulse.Site, path, min(max(times, 0), mostReads)); err != nil {
				return err
			}
		}
	}
	return nil
}

// hear reports whether a pulse is news.
func (p *pulses) hear(pulse protocol.Pulse, from *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); now.Sub(p.turned) > presenceLasts {
		p.seen, p.before, p.turned = map[pulseID]bool{}, p.seen, now
		maps.DeleteFunc(p.elsewhere, func(_ protocol.Site, s *sighting) bool { return now.After(s.until) })
	}
	id := pulseID{pulse.Origin, pulse.Serial}
	news := !p.seen[id] && !p.before[id]
	p.seen[id] = true
	switch old := p.elsewhere[pulse.Site]; {
	case pulse.Reads != nil:
	case old != nil && old.Origin == pulse.Origin && old.Serial >= pulse.Serial:
		if old.Serial == pulse.Serial && !slices.Contains(old.via, from) {
			old.via = append(old.via, from)
		}
	// That an agent has left one server says nothing of another.
	case news && (pulse.Online || old == nil || old.Origin == pulse.Origin):
		p.elsewhere[pulse.Site] = &sighting{pulse, time.Now().Add(presenceLasts), []*link{from}}
	}
	return news
}
