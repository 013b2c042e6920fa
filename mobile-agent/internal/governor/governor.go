// Package governor decides how many connections carry updates, and tells the pacer
// what to do about their bytes.
//
// Rule 1: the live resources get the throughput that they require. Rule 2, only
// while rule 1 holds: the count is the one that maximises update throughput.
//
// It is pure logic, fed samples and the time.
package governor

import (
	"cmp"
	"fmt"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/pacer"
)

// Kind is a value of --governor.
type Kind string

// The kinds.
const (
	// Paced follows both rules, and besides paces uploads while something is live.
	Paced Kind = "paced"
	// Connections follows both rules with the count alone, as the paper does.
	Connections Kind = "connections"
	// Off uses as many connections as are allowed.
	Off Kind = "off"
)

const (
	// reserve is how much of --live-rate is kept from uploads when live would take the whole link.
	reserve = 1.2
	// leastShare is the rate below which a connection's handshake, or a TLS record,
	// takes so long that it passes for dead.
	leastShare = 4000
	// From LongTrip on, one connection would take seconds to reach the link's rate.
	longTripCount = 4
	// nearCap is the part of --max-rate past which more connections can bring nothing.
	nearCap = 0.8
)

// LongTrip is a round trip such as by satellite.
const LongTrip = 300 * time.Millisecond

// Settings are the publisher's choices. Zero leaves each to the governor.
type Settings struct {
	Kind Kind
	// LiveRate is the throughput that live requires, and MaxRate the most for
	// uploads, in bytes a second.
	LiveRate, MaxRate int64
	// Fixed is the count, whatever the rules say; Max bounds it.
	Fixed, Max int
}

// Policy is the pacer's until the first sample.
func (s Settings) Policy() pacer.Policy {
	return pacer.Policy{Protect: s.Kind == Paced, MaxRate: float64(s.MaxRate)}
}

// Sample is how things stand at one moment. Its byte counts only grow.
type Sample struct {
	Time time.Time
	// Watched says that something live is on the uplink. Its sources have made
	// Produced bytes, of which Delivered have arrived.
	Watched             bool
	Produced, Delivered int64
	// Uploaded counts the bytes of updates that have arrived, over Active connections.
	Uploaded int64
	Active   int
	// Rate is their throughput of late, or 0. Changed is when a change last joined a busy queue.
	Rate    float64
	Changed time.Time
	// Urgent says that one of them carries an urgent file.
	Urgent bool
	// Ceiling is the most connections that the server allows, and RoundTrip its distance.
	Ceiling   int
	RoundTrip time.Duration
	Pace      pacer.State
}

// Count is a number of connections, and why.
type Count struct {
	Limit  int
	Reason string
}

// Decision is for the dispatcher and the pacer.
type Decision struct {
	Count
	// Spare is how many more may be open, as long as no more than Limit send.
	Spare int
	// Window bounds the bytes in flight on each, unless it is 0.
	Window int
	Policy pacer.Policy
}

// Governor is for one session.
type Governor struct {
	Settings
	begun  bool
	count  Count
	live   liveRule
	search search
	slack  slack
	flight flight
}

// New returns a governor.
func New(settings Settings) *Governor {
	return &Governor{Settings: settings, count: Count{1, "starting with one"}}
}

// Observe takes a sample, a few times a second while anything is sent, and returns
// the decision.
func (g *Governor) Observe(s Sample) Decision {
	most := Count{s.Ceiling, "the most that the home server allows"}
	if g.Max > 0 && g.Max < most.Limit {
		most = Count{g.Max, "the most that --max-connections allows"}
	}
	if busy := int(max(g.MaxRate/leastShare, 1)); g.MaxRate > 0 && busy < most.Limit {
		most = Count{busy, "the most that --max-rate keeps busy"}
	}
	if !g.begun && s.RoundTrip >= LongTrip && !s.Watched {
		g.count = Count{longTripCount, "starting with several, since the round trip is long"}
	}
	g.begun = true
	shortfall := g.live.observe(s, g.Settings)
	policy := g.policy(s)
	var window int
	if g.Kind == Paced && !s.Watched {
		window = g.flight.observe(s)
	}
	count := &g.count
	switch {
	case g.Fixed > 0:
		g.count = Count{g.Fixed, "fixed by --connections"}
	case g.Kind == Off:
		g.count = most
	case shortfall != "":
		g.lower(s, shortfall)
	case window > 0:
		g.count.Limit = cmp.Or(g.search.best, g.count.Limit) // A trial that is cut short has proved nothing.
		g.search, count = search{}, &Count{livelyCount, "few, so that the best of the changing files goes first"}
	case policy.Protect && (s.Watched || s.Pace.Protecting):
		g.search = search{}
		if !g.live.short {
			g.count = g.slack.observe(s, g.count, most.Limit)
		}
	default:
		g.slack = slack{}
		g.seek(s, most.Limit)
	}
	if count.Limit > most.Limit {
		*count = most
	}
	decision := Decision{Count: *count, Window: window / max(s.Active, 1), Policy: policy}
	if g.Fixed == 0 && count.Limit > 0 {
		decision.Spare = most.Limit - count.Limit
	}
	return decision
}

// policy lets uploads compete with live resources that would take the whole link,
// if the publisher has said how much they require. No pacing can spare those a queue.
func (g *Governor) policy(s Sample) pacer.Policy {
	p := g.Policy()
	p.Urgent, p.Losing, p.Short = s.Urgent, g.live.losing, g.live.missing >= lasting
	if p.Protect && g.live.greedy {
		p.Protect, p.MaxRate = false, max(g.live.total-reserve*float64(g.LiveRate), g.live.total/100, pacer.LeastMaxRate)
		if g.MaxRate > 0 {
			p.MaxRate = min(p.MaxRate, float64(g.MaxRate))
		}
	}
	return p
}

// lower follows rule 1. Under a pacer the last connection stays, for its trickle.
func (g *Governor) lower(s Sample, shortfall string) {
	// Connections that are not in use are not the cause.
	limit, least := min(g.count.Limit, s.Active), 0
	if g.Kind == Paced {
		least = 1
	}
	g.live.blame(s.Time, limit)
	g.search, g.slack = search{}, slack{}
	if s.Active > 0 || g.count.Limit == 0 {
		g.count = Count{max(least, limit-max(1, limit/3)), shortfall}
	}
}

// seek follows rule 2.
func (g *Governor) seek(s Sample, most int) {
	limit := g.count.Limit
	if most = g.live.room(s, g.LiveRate, most); limit == 0 && most > 0 {
		g.count = Count{1, "live has what it needs again"}
		return
	}
	switch next, rate := g.search.observe(s, limit, most, nearCap*float64(g.MaxRate)); {
	case next == limit:
	case g.search.best == 0:
		g.count = Count{next, "no other count that was tried was faster"}
	default:
		g.count = Count{next, fmt.Sprintf("seeking the best throughput: %d gave %s", limit, cli.Rate(rate))}
	}
}
