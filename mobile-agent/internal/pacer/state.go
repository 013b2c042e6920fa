package pacer

import "time"

// Reason is why uploads are down to a trickle.
type Reason string

// The reasons.
const (
	Measuring Reason = "the link is being measured"
	Overdue   Reason = "the link has stalled, or the neighbor does not answer"
	Dropping  Reason = "the link drops live packets"
	Queued    Reason = "the link is full without them"
)

// State is what the pacer knows. All but the first two need Protecting.
type State struct {
	Protecting bool
	// Unused only grows. It is the time for which uploads could have written more and did not.
	Unused time.Duration
	// Capacity is the uplink's, as far as it is known.
	Capacity float64
	// Queue is the standing queue, and Target what uploads may make of it.
	Queue, Target time.Duration
	// Held is empty while uploads fill the link.
	Held Reason
}

// State returns how things stand.
func (p *Pacer) State(now time.Time) State {
	if !p.Protecting() {
		return State{Unused: p.unused}
	}
	p.noteUnused(now)
	h := p.path
	s := State{Protecting: true, Unused: p.unused, Capacity: h.capacity, Target: seconds(h.target), Held: p.hold(now)}
	if len(h.echoes) > 0 {
		s.Queue = seconds(max(h.filter(h.standing), 0))
		if s.Held == "" && h.filter(h.queue) > h.horizon() && p.waiting && now.Sub(p.admitted) > seconds(h.horizon()) {
			s.Held = Queued
		}
	}
	return s
}
