// Package governor decides how many connections carry updates.
//
// Rule 1: the live resources get the throughput that they require. Rule 2, only
// while rule 1 holds: the count is the one that maximises update throughput.
//
// It is pure logic, fed samples and the time.
package governor

import (
	"fmt"
	"time"

	"github.com/fieldcast/fieldcast/internal/cli"
)

// Kind is a value of --governor.
type Kind string

// The kinds.
const (
	// Connections follows both rules with the count alone, as the paper does.
	Connections Kind = "connections"
	// Off uses as many connections as are allowed.
	Off Kind = "off"
)

// Settings are the publisher's choices. Zero leaves each to the governor.
type Settings struct {
	Kind Kind
	// LiveRate is the throughput that live requires, in bytes a second.
	LiveRate int64
	// Fixed is the count, whatever the rules say; Max bounds it.
	Fixed, Max int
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
	// Ceiling is the most connections that the server allows.
	Ceiling int
}

// Decision is the count, and why.
type Decision struct {
	Limit  int
	Reason string
}

// Governor is for one session.
type Governor struct {
	Settings
	decision Decision
	live     liveRule
	search   search
}

// New returns a governor that begins with one connection.
func New(settings Settings) *Governor {
	return &Governor{Settings: settings, decision: Decision{1, "starting with one"}}
}

// Observe takes a sample, a few times a second while anything is sent, and returns
// the decision.
func (g *Governor) Observe(s Sample) Decision {
	most := Decision{s.Ceiling, "the most that the home server allows"}
	if g.Max > 0 && g.Max < most.Limit {
		most = Decision{g.Max, "the most that --max-connections allows"}
	}
	switch {
	case g.Fixed > 0:
		g.decision = Decision{g.Fixed, "fixed by --connections"}
	case g.Kind == Off:
		g.decision = most
	default:
		g.follow(s, most.Limit)
	}
	if g.decision.Limit > most.Limit {
		g.decision = most
	}
	return g.decision
}

func (g *Governor) follow(s Sample, most int) {
	limit := g.decision.Limit
	if shortfall := g.live.observe(s, g.LiveRate); shortfall != "" {
		// Connections that are not in use are not the cause.
		limit = min(limit, s.Active)
		g.live.blame(s.Time, limit)
		g.search = search{}
		if s.Active > 0 || g.decision.Limit == 0 {
			g.decision = Decision{max(0, limit-max(1, limit/3)), shortfall}
		}
		return
	}
	most = g.live.room(s, most)
	if limit == 0 && most > 0 {
		g.decision = Decision{1, "live has what it needs again"}
	} else if next, rate := g.search.observe(s, limit, most); next != limit {
		g.decision = Decision{next, fmt.Sprintf("seeking the best throughput: %d gave %s", limit, cli.Rate(rate))}
	}
}
