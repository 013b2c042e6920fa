package budget

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

const (
	// reserve is the last part of a budget, in which only urgent files travel.
	reserve Percent = 10
	// Counts are saved each second if saveBytes are unsaved, and else after saveAfter,
	// to spare a memory card. A crash forgets no more.
	saveBytes, saveAfter = 64 << 10, 5 * time.Minute
)

// Ledger counts bytes by the day. It is safe for concurrent use.
type Ledger struct {
	state *state.State
	// saving is held while counts are written, so that older ones never follow newer.
	saving sync.Mutex

	mu       sync.Mutex
	settings Settings
	days     map[string]state.Spending
	// Between from and until, the day is today, and its month had earlier before it.
	from, until time.Time
	today       string
	earlier     state.Spending
	unsaved     map[string]state.Spending
	// unsavedBytes were counted since saved.
	unsavedBytes int64
	saved        time.Time
}

// Open returns the ledger in st, with the settings that it was last given.
func Open(st *state.State) (*Ledger, error) {
	l := &Ledger{state: st, unsaved: map[string]state.Spending{}, saved: time.Now()}
	settings, err := st.Limits()
	if err == nil {
		err = json.Unmarshal([]byte(settings), &l.settings)
	}
	if err == nil {
		l.days, err = st.Spendings()
	}
	return l, err
}

// Set changes the limits. They also hold for later agents that publish no folder.
func (l *Ledger) Set(settings Settings) error {
	text, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.settings = settings
	l.mu.Unlock()
	return l.state.SetLimits(string(text))
}

// turn moves on to the present day. The caller holds l.mu.
func (l *Ledger) turn() {
	now := time.Now()
	if !now.Before(l.from) && now.Before(l.until) {
		return
	}
	l.from, l.until = Allowance{}.span(now)
	l.today, l.earlier = now.Format(time.DateOnly), state.Spending{}
	for day, spent := range l.days {
		if day != l.today && day[:len("2006-01")] == l.today[:len("2006-01")] {
			l.earlier = l.earlier.Plus(spent)
		}
	}
}

func (l *Ledger) add(spent state.Spending) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turn()
	sum := l.days[l.today].Plus(spent)
	sum.Pulled = max(sum.Pulled, 0) // A refund may come a day after its charge.
	l.days[l.today], l.unsaved[l.today] = sum, sum
	l.unsavedBytes += spent.Total
}

// Pull counts bytes of files that readers asked for or, if negative, takes them back.
func (l *Ledger) Pull(bytes int64) { l.add(state.Spending{Pulled: bytes}) }

// Standing is how much of the limits is used.
type Standing struct {
	Settings
	// Used, of which Live, is in the budget's period, and Pulled in that of the pull limit.
	Used, Live, Pulled int64
	Resets             time.Time
}

// Standing returns how things stand now.
func (l *Ledger) Standing() Standing {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turn()
	within := func(a Allowance) state.Spending {
		if a.Monthly {
			return l.earlier.Plus(l.days[l.today])
		}
		return l.days[l.today]
	}
	spent := within(l.settings.Budget)
	_, resets := l.settings.Budget.span(l.from)
	return Standing{l.settings, spent.Total, spent.Live, within(l.settings.Pull).Pulled, resets}
}

// Run saves the counts until ctx ends. It fails only if the state does.
func (l *Ledger) Run(ctx context.Context) (err error) {
	for err == nil && ctx.Err() == nil {
		backoff.Sleep(ctx, time.Second)
		l.mu.Lock()
		due := l.unsavedBytes >= saveBytes || time.Since(l.saved) >= saveAfter
		l.mu.Unlock()
		if due {
			err = l.Save()
		}
	}
	return err
}

// Save makes the counts durable.
func (l *Ledger) Save() error {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	days := l.unsaved
	l.unsaved, l.unsavedBytes, l.saved = map[string]state.Spending{}, 0, time.Now()
	l.mu.Unlock()
	return l.state.Spend(days)
}

func (s Standing) share(p Percent) int64 { return s.Budget.Bytes * int64(p) / 100 }

// LiveLimit is the most that live may take.
func (s Standing) LiveLimit() int64 { return s.share(s.LiveShare) }

// Spent says why nothing may travel, or is nil.
func (s Standing) Spent() error {
	if s.Budget.Bytes == 0 || s.Used < s.Budget.Bytes {
		return nil
	}
	return fmt.Errorf("the budget of %s is spent, so nothing travels %s", s.Budget, s.remedy("--budget"))
}

// Low says why only urgent files may travel, or is nil.
func (s Standing) Low() error {
	if err := s.Spent(); err != nil || s.Budget.Bytes == 0 || s.Used < s.share(100-reserve) {
		return err
	}
	return fmt.Errorf("the budget of %s is nearly spent, so only urgent files travel %s", s.Budget, s.remedy("--budget"))
}

// NoLive says why nothing live may travel, or is nil.
func (s Standing) NoLive() error {
	if err := s.Low(); err != nil || s.Budget.Bytes == 0 || s.Live < s.LiveLimit() {
		return err
	}
	return fmt.Errorf("live has used its %s of the budget, so nobody can watch %s", humanize.Bytes(uint64(s.LiveLimit())), s.remedy("--live-share"))
}

// NoPull says why readers' requests must wait, or is nil.
func (s Standing) NoPull() error {
	if s.Pull.Bytes == 0 || s.Pulled < s.Pull.Bytes {
		return nil
	}
	return fmt.Errorf("readers have asked for their %s, so further requests wait for the next %s, unless publish gets a higher --pull-limit", s.Pull, s.Pull.Period())
}

func (s Standing) remedy(flag string) string {
	return fmt.Sprintf("until %s, unless publish gets a higher %s", s.Resets.Format("2 January 15:04"), flag)
}
