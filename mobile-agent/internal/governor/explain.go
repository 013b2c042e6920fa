package governor

import (
	"fmt"

	"github.com/fieldcast/fieldcast/internal/cli"
)

// Explain says in plain words what is done about uploads, and why, given the latest sample.
func (g *Governor) Explain(s Sample) string {
	text := g.explain(s)
	if g.MaxRate > 0 {
		text += fmt.Sprintf("; --max-rate caps them at %s", cli.Rate(g.MaxRate))
	}
	return text
}

func (g *Governor) explain(s Sample) string {
	switch pace := s.Pace; {
	case g.Kind == Off:
		return "uploads make no room for live, because the governor is off"
	case !s.Watched && pace.Protecting:
		return "uploads are paced, because something has just gone live"
	case !s.Watched:
		return "nothing live is being watched, so uploads need make no room"
	case g.Kind == Connections && g.count.Limit == 0:
		return "uploads are suspended, because live fell short"
	case g.Kind == Connections:
		return "uploads are not paced; they lose connections when live falls short"
	case g.live.greedy:
		return fmt.Sprintf("live would take the whole link, so uploads get what is left over its --live-rate of %s", cli.Rate(g.LiveRate))
	case pace.Held != "":
		return "uploads are down to a trickle, because " + string(pace.Held)
	default:
		return fmt.Sprintf("uploads are paced to fill what live leaves: the link carries %s or more, live takes %s, and the queue is under %d ms",
			cli.Rate(pace.Capacity), cli.Rate(g.live.delivered), pace.Queue.Milliseconds()+1)
	}
}
