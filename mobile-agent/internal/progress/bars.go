package progress

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
)

const (
	mostFiles, nameWidth = 4, 28
	steps                = 1000
)

// Bars shows a line for the whole, and a bar for each file that is being sent. Of the log it
// shows only warnings, above them.
func Bars(terminal io.Writer) Display { return &bars{terminal: terminal} }

type bars struct {
	terminal io.Writer
	rows     []*row
	// most is the most that was pending since nothing was.
	most int64

	// mu guards screen, which is nil before the first Show and after Close.
	mu     sync.Mutex
	screen *mpb.Progress
}

type row struct {
	*mpb.Bar
	mu          sync.Mutex
	left, right string
}

// emptyAtZero is the style of a row, which may be only words.
type emptyAtZero struct{}

func (emptyAtZero) Build() mpb.BarFiller {
	filler := mpb.BarStyle().Build()
	return mpb.BarFillerFunc(func(w io.Writer, s decor.Statistics) error {
		if s.Current == 0 {
			return nil
		}
		return filler.Fill(w, s)
	})
}

func (b *bars) set(i int, left, right string, done, all int64) {
	if i == len(b.rows) {
		r := &row{}
		text := func(side *string, column decor.WC) decor.Decorator {
			return decor.Any(func(decor.Statistics) string { r.mu.Lock(); defer r.mu.Unlock(); return *side }, column)
		}
		r.Bar = b.screen.New(steps+1, emptyAtZero{}, mpb.BarWidth(22),
			mpb.PrependDecorators(text(&r.left, decor.WCSyncWidthR)), mpb.AppendDecorators(text(&r.right, decor.WC{})))
		b.rows = append(b.rows, r)
	}
	r := b.rows[i]
	r.mu.Lock()
	r.left, r.right = left, right
	r.mu.Unlock()
	// At 0 there is no bar, and at the total it would end.
	r.SetCurrent(min(all, 1) * max(steps*done/max(all, 1), 1))
}

func (b *bars) Show(s status.Status) time.Duration {
	b.mu.Lock()
	if b.screen == nil {
		b.screen = mpb.New(mpb.WithOutput(b.terminal), mpb.WithRefreshRate(250*time.Millisecond))
	}
	b.mu.Unlock()
	if b.most = max(b.most, s.Pending.Bytes); s.Pending.Files == 0 {
		b.most = 0
	}
	left := ""
	if s.Pending.Files > 0 {
		left = s.Pending.String() + " to go"
	}
	b.set(0, headline(s), left, b.most-s.Pending.Bytes, b.most)
	shown := 1
	for _, q := range s.Queue {
		if q.Sending && shown <= mostFiles {
			name := []rune(cli.Printable(string(q.Path)))
			if len(name) > nameWidth {
				name = append([]rune("…"), name[len(name)-nameWidth+1:]...)
			}
			b.set(shown, "  "+string(name), humanize.Bytes(uint64(q.Bytes))+" to go", q.Size-q.Bytes, q.Size)
			shown++
		}
	}
	b.keep(shown)
	return 500 * time.Millisecond
}

func headline(s status.Status) string {
	switch {
	case !s.Online:
		return "Offline, trying again"
	case s.UpToDate:
		return s.Summary + ". Ctrl-C stops."
	case len(s.Concerns) > 0:
		return "Needs attention: see mobile-agent status"
	}
	return s.Summary
}

func (b *bars) keep(rows int) {
	for _, r := range b.rows[rows:] {
		r.Abort(true)
	}
	b.rows = b.rows[:rows]
}

func (b *bars) Close() {
	b.keep(0)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.screen != nil {
		b.screen.Wait()
		b.screen = nil
	}
}

func (b *bars) Farewell(s status.Status, interrupted bool) {
	switch {
	case !interrupted:
		fmt.Fprintln(b.terminal, "Home is up to date.")
	case s.Pending.Files > 0:
		fmt.Fprintf(b.terminal, "Suspended with %s to go. Run the same command to go on from there.\n", s.Pending)
	default:
		fmt.Fprintln(b.terminal, "Stopped. The site stays online.")
	}
	if s.OnlyHere.Files > 0 {
		fmt.Fprintf(b.terminal, "Only on this computer: %s.\n", s.OnlyHereWords())
	}
}

func (b *bars) Log() *slog.Logger { return slog.New(warnings{b}) }

// warnings words a log's events for people.
type warnings struct{ *bars }

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w warnings) WithGroup(string) slog.Handler                  { return w }

func (w warnings) Handle(_ context.Context, r slog.Record) error {
	parts := []string{r.Time.Format("15:04 ") + r.Message}
	r.Attrs(func(a slog.Attr) bool {
		if a.Value.Kind() == slog.KindInt64 {
			parts = append(parts, a.Value.String()+" "+a.Key)
		} else {
			parts = append(parts, a.Value.String())
		}
		return true
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	out := w.terminal
	if w.screen != nil {
		out = w.screen
	}
	_, err := fmt.Fprintln(out, cli.Printable(strings.Join(parts, ": ")))
	return err
}
