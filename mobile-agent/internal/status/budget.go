package status

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/live"
	"github.com/fieldcast/fieldcast/protocol"
)

// Budget is the bytes of one period. A limit of 0 is none.
type Budget struct {
	Period    string    `json:"period"`
	Resets    time.Time `json:"resets"`
	Used      int64     `json:"used"`
	Limit     int64     `json:"limit"`
	LiveUsed  int64     `json:"live_used"`
	LiveLimit int64     `json:"live_limit"`
	// PullUsed and PullLimit may be of another period.
	PullUsed  int64 `json:"pull_used"`
	PullLimit int64 `json:"pull_limit"`
	// Reserve is what is kept of the rest for feeds, small changes, urgent files and withdrawals.
	Reserve int64 `json:"reserve"`
	// UrgentOnly says that only the reserve is left, so that large files wait unless they are urgent.
	UrgentOnly bool `json:"urgent_only"`
	VideoHeld  bool `json:"video_held"`
	FeedsHeld  bool `json:"feeds_held"`
	// Offline says that the agent connects to home only for withdrawals and urgent files.
	Offline bool   `json:"offline"`
	Holds   []Hold `json:"holds"`
	// Notices are the reasons of the holds, each once.
	Notices []string `json:"notices"`
}

// Hold is a class of traffic that a limit holds back.
type Hold struct {
	// What is one of video, requests, uploads, changes, feeds and urgent.
	What   string `json:"what"`
	Reason string `json:"reason"`
	// Until is when it may go again, at the earliest.
	Until time.Time `json:"until"`
}

func newBudget(s budget.Standing) Budget {
	spent := s.Within(s.Budget)
	b := Budget{
		Period:     s.Budget.Period(),
		Resets:     s.Resets(),
		Used:       spent.Total,
		Limit:      s.Budget.Bytes,
		LiveUsed:   spent.Live,
		LiveLimit:  s.LiveLimit(),
		PullUsed:   s.Within(s.Pull).Pulled,
		PullLimit:  s.Pull.Bytes,
		Reserve:    s.Reserve(),
		UrgentOnly: s.Room(budget.Uploads) == 0,
		VideoHeld:  s.Room(budget.Video) == 0,
		FeedsHeld:  s.Room(budget.Feeds) == 0,
		Offline:    s.Room(budget.Changes) == 0,
		Holds:      []Hold{},
		Notices:    []string{},
	}
	for _, hold := range s.Holds() {
		b.Holds = append(b.Holds, Hold{What: hold.Class.String(), Reason: hold.Error(), Until: hold.Until})
		// A publisher who gives live no share has no need to hear of it.
		chosen := hold.Class == budget.Video && s.LiveShare == 0
		if !chosen && !slices.Contains(b.Notices, hold.Error()) {
			b.Notices = append(b.Notices, hold.Error())
		}
	}
	return b
}

// budgetConcerns returns the notices, but for those of holds that have nothing to hold back.
func (s *Status) budgetConcerns() (concerns []string) {
	isLive := func(kind protocol.Kind) bool {
		return slices.ContainsFunc(s.Live, func(l live.Status) bool { return l.Kind == kind })
	}
	idle := map[string]bool{
		budget.Video.String():    !isLive(protocol.KindStream),
		budget.Feeds.String():    !isLive(protocol.KindFeed),
		budget.Requests.String(): s.Pending.Files == 0 && s.OnlyHere.Files == 0,
		budget.Uploads.String():  s.Pending.Files == 0,
	}
	for _, hold := range s.Budget.Holds {
		if !idle[hold.What] && slices.Contains(s.Budget.Notices, hold.Reason) {
			concerns = append(concerns, hold.Reason)
		}
	}
	return concerns
}

func (b Budget) String() string {
	size := func(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
	if b.Limit == 0 {
		return fmt.Sprintf("%s today, %s of it live", size(b.Used), size(b.LiveUsed))
	}
	return fmt.Sprintf("%s of %s a %s; live has used %s of its %s; %s is in reserve",
		size(b.Used), size(b.Limit), b.Period, size(b.LiveUsed), size(b.LiveLimit), size(b.Reserve))
}
