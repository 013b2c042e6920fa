package mesh

import (
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/ingest"
	"github.com/fieldcast/fieldcast/protocol"
)

// sighting is an agent at another server.
type sighting struct {
	protocol.Pulse
	until time.Time
	via   []*link
}

// Presence returns how a site's agent stands at another server. Home believes only what it sees itself.
func (m *Mesh) Presence(site protocol.Site) ingest.Presence {
	if !m.Catalog.IsMirror() {
		return ingest.Presence{}
	}
	m.pulses.mu.RLock()
	defer m.pulses.mu.RUnlock()
	s := m.pulses.elsewhere[site]
	if s == nil || time.Now().After(s.until) || !slices.ContainsFunc(s.via, func(l *link) bool { return l.ctx.Err() == nil }) {
		return ingest.Presence{}
	}
	return ingest.Presence{Online: s.Online, Confirmed: s.Confirmed || s.MostlyConfirmed, Pull: s.Pull}
}

// agentState is what a server tells the others of an agent that is connected to it.
type agentState struct {
	presence ingest.Presence
	delays   catalog.Delays
	// edition is the site's, from before delays was read.
	edition int64
}

func (a agentState) equal(b agentState) bool {
	return a.presence == b.presence && a.delays.RequestsWait == b.delays.RequestsWait && a.delays.ChangesWait == b.delays.ChangesWait &&
		slices.Equal(a.delays.Outdated, b.delays.Outdated)
}

func (a agentState) pulse(site protocol.Site) protocol.Pulse {
	now := time.Now().Unix()
	pulse := protocol.Pulse{Site: site, Online: true, Pull: a.presence.Pull, Outdated: a.delays.Outdated,
		Waits: protocol.Waits{Requests: max(a.delays.RequestsWait-now, 0), Changes: max(a.delays.ChangesWait-now, 0)}}
	if a.presence.Confirmed {
		pulse.Confirmed = len(a.delays.Outdated) == 0
		pulse.MostlyConfirmed = !pulse.Confirmed
	}
	return pulse
}

// stateOf reads the catalog only if the site has changed since the state before.
func (m *Mesh) stateOf(site protocol.Site, presence ingest.Presence, before agentState) agentState {
	state := agentState{presence: presence, delays: before.delays, edition: m.Catalog.Edition(site)}
	if before.presence == presence && before.edition == state.edition {
		return state
	}
	delays, err := m.Catalog.Delays(site)
	if err != nil {
		// Without the outdated paths, nothing may be called current.
		state.presence.Confirmed = false
		state.edition = -1
	}
	state.delays = delays
	return state
}

// tellPresence tells of the agents whose state differs from what was told, or of all. It returns their states.
func (m *Mesh) tellPresence(told map[protocol.Site]agentState, all bool) map[protocol.Site]agentState {
	present := map[protocol.Site]ingest.Presence{}
	m.Agents.Present(present)
	states := map[protocol.Site]agentState{}
	for site, presence := range present {
		state := m.stateOf(site, presence, told[site])
		states[site] = state
		if all || !state.equal(told[site]) {
			m.flood(m.stamp(state.pulse(site)), nil)
		}
	}
	for site := range told {
		if !present[site].Online {
			m.flood(m.stamp(protocol.Pulse{Site: site}), nil)
		}
	}
	return states
}

// hearPulse reports whether a pulse is news. A mirror marks the outdated paths before it believes
// that the agent has told all, so that it never calls one of them current.
func (l *link) hearPulse(pulse protocol.Pulse) (news bool, err error) {
	if !pulse.Online || pulse.Reads != nil || !l.Catalog.IsMirror() {
		return l.pulses.hear(pulse, l), nil
	}
	l.pulses.believing.Lock()
	defer l.pulses.believing.Unlock()
	if l.pulses.isLatest(pulse) && !l.Ingest.Presence(pulse.Site).Online {
		if err := l.Catalog.TakeDelays(pulse.Site, pulse.Outdated, pulse.Waits); err != nil {
			return false, err
		}
	}
	return l.pulses.hear(pulse, l), nil
}

// isLatest reports whether hear would believe a pulse of an agent that is online.
func (p *pulses) isLatest(pulse protocol.Pulse) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	id := pulseID{pulse.Origin, pulse.Serial}
	old := p.elsewhere[pulse.Site]
	return !p.seen[id] && !p.before[id] && (old == nil || old.Origin != pulse.Origin || old.Serial < pulse.Serial)
}
