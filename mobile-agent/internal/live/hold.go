package live

import (
	"errors"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/protocol"
)

// lastWord is how long the neighbor has to hear that everything is held, before the agent hangs up.
const lastWord = 5 * time.Second

var errHeld = errors.New("the budget holds back all that is live")

// holds are what the budget keeps back at present. Live.mu guards them.
type holds struct {
	// video and feeds are nil while their accounts are open. Feeds close last.
	video, feeds *budget.Hold
	// hangUp is when the sessions with neighbors end, if feeds are held.
	hangUp time.Time
}

// of returns nil unless sources of a kind are held.
func (h *holds) of(kind protocol.Kind) *budget.Hold {
	if kind == protocol.KindFeed {
		return h.feeds
	}
	return h.video
}

// declared returns what the neighbor is told about sources of a kind. The budget's figures are not among that.
func (h *holds) declared(kind protocol.Kind) *protocol.Hold {
	hold := h.of(kind)
	if hold == nil {
		return nil
	}
	return &protocol.Hold{Seconds: int64(time.Until(hold.Until).Round(time.Second).Seconds()), Until: hold.Until.Unix()}
}

func sameHold(a, b *protocol.Hold) bool {
	return a == b || a != nil && b != nil && a.Until == b.Until
}

// keepHolds follows the budget, and reports whether the agent may talk to neighbors.
func (l *Live) keepHolds(now time.Time) bool {
	video, _ := errors.AsType[*budget.Hold](l.config.Video.Closed())
	feeds, _ := errors.AsType[*budget.Hold](l.config.Feeds.Closed())
	if l.holds.feeds == nil {
		l.holds.hangUp = now.Add(lastWord)
	}
	l.holds.video, l.holds.feeds = video, feeds
	return feeds == nil || l.carrier != nil && now.Before(l.holds.hangUp)
}
