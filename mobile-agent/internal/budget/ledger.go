package budget

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

// Counts are saved each second if saveBytes are unsaved, and else after saveAfter,
// to spare a memory card. A crash forgets no more.
const saveBytes, saveAfter = 64 << 10, 5 * time.Minute

// reportBytes is about what a WANT or a CHECK costs on the wire, with all that goes with it.
const reportBytes = 300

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
	// holds has, for each class, the end of its hold as it was when changed was last signalled, or 0.
	holds   [classCount]int64
	changed wakeup.Change
}

// Open returns the ledger in st, with the settings that it was last given.
func Open(st *state.State) (*Ledger, error) {
	l := &Ledger{state: st, settings: defaults, unsaved: map[string]state.Spending{}, saved: time.Now()}
	settings, err := st.Limits()
	if err == nil {
		err = json.Unmarshal([]byte(settings), &l.settings)
	}
	if err == nil {
		l.days, err = st.Spendings()
	}
	return l, err
}

// Set changes the limits that the flags name. All limits are remembered for later agents.
func (l *Ledger) Set(flags Flags) error {
	before := l.Standing().Settings
	settings, err := before.with(flags)
	if err != nil || settings == before {
		return err
	}
	text, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.settings = settings
	l.review()
	l.mu.Unlock()
	return l.state.SetLimits(string(text))
}

// Standing returns how things stand now.
func (l *Ledger) Standing() Standing {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.standing()
}

// Changed returns a channel that is closed once a hold has begun, ended or moved its end.
func (l *Ledger) Changed() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.changed.Next().Done()
}

// standing is Standing for a caller who holds l.mu.
func (l *Ledger) standing() Standing {
	now := time.Now()
	if now.Before(l.from) || !now.Before(l.until) {
		l.turn(now)
	}
	today := l.days[l.today]
	return Standing{Settings: l.settings, Now: now, Today: today, Month: l.earlier.Plus(today)}
}

// turn moves on to another day. The caller holds l.mu.
func (l *Ledger) turn(now time.Time) {
	l.from, l.until = Allowance{}.span(now)
	l.today = now.Format(time.DateOnly)
	l.earlier = state.Spending{}
	for day, spent := range l.days {
		if day != l.today && day[:len("2006-01")] == l.today[:len("2006-01")] {
			l.earlier = l.earlier.Plus(spent)
		}
	}
}

// review signals any change of the holds. The caller holds l.mu.
func (l *Ledger) review() {
	s := l.standing()
	var holds [classCount]int64
	for class := range classCount {
		if s.Room(class) == 0 {
			holds[class] = s.reopens(class).Unix()
		}
	}
	if holds != l.holds {
		l.holds = holds
		l.changed.Signal()
	}
}

func (l *Ledger) add(class Class, bytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.standing()
	l.count(s.cost(class, bytes))
	if l.holds[class] == 0 && s.Room(class) <= bytes {
		l.review()
	}
}

// CountReport adds the cost of a message in which home reports reads to what readers have had.
// The control channel has counted its bytes in the total already.
func (l *Ledger) CountReport() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count(state.Spending{Pulled: reportBytes})
}

// count adds to today's counts. The caller holds l.mu.
func (l *Ledger) count(spent state.Spending) {
	sum := l.standing().Today.Plus(spent)
	l.days[l.today] = sum
	l.unsaved[l.today] = sum
	l.unsavedBytes += spent.Total
}

// Run saves the counts and reviews the holds until ctx ends. It fails only if the state does.
func (l *Ledger) Run(ctx context.Context) (err error) {
	for err == nil && ctx.Err() == nil {
		backoff.Sleep(ctx, time.Second)
		l.mu.Lock()
		l.review()
		due := l.unsavedBytes >= saveBytes || time.Since(l.saved) >= saveAfter
		l.mu.Unlock()
		if due {
			err = l.Save()
		}
	}
	return err
}

// Save makes the counts durable. While the disk is full, it keeps them for its next call.
func (l *Ledger) Save() error {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	days := l.unsaved
	l.unsaved = map[string]state.Spending{}
	l.unsavedBytes = 0
	l.saved = time.Now()
	l.mu.Unlock()
	err := l.state.Spend(days)
	if !database.IsFull(err) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for day := range days {
		l.unsaved[day] = l.days[day]
	}
	return nil
}
