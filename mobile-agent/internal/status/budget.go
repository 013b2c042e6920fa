package status

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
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
	PullUsed   int64 `json:"pull_used"`
	PullLimit  int64 `json:"pull_limit"`
	UrgentOnly bool  `json:"urgent_only"`
	// Notices say what is held back, and until when.
	Notices []string `json:"notices"`
}

func newBudget(s budget.Standing) Budget {
	b := Budget{Period: s.Budget.Period(), Resets: s.Resets, Used: s.Used, Limit: s.Budget.Bytes, LiveUsed: s.Live, LiveLimit: s.LiveLimit(),
		PullUsed: s.Pulled, PullLimit: s.Pull.Bytes, UrgentOnly: s.Low() != nil, Notices: []string{}}
	for _, held := range []error{cmp.Or(s.Low(), s.NoLive()), s.NoPull()} {
		if held != nil {
			b.Notices = append(b.Notices, held.Error())
		}
	}
	return b
}

func (b Budget) String() string {
	size := func(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
	if b.Limit == 0 {
		return fmt.Sprintf("%s today, %s of it live", size(b.Used), size(b.LiveUsed))
	}
	return fmt.Sprintf("%s of %s a %s; live has used %s of its %s", size(b.Used), size(b.Limit), b.Period, size(b.LiveUsed), size(b.LiveLimit))
}
