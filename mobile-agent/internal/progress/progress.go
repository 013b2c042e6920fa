// Package progress shows how `publish` gets on: with bars on a terminal, and lines elsewhere.
package progress

import (
	"context"
	"log/slog"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
)

// Display is used by one goroutine at a time, though its log by any.
type Display interface {
	Log() *slog.Logger
	// Show returns when it wants the next status.
	Show(status.Status) time.Duration
	Close()
	// Farewell comes after Close, unless there is an error to say.
	Farewell(s status.Status, interrupted bool)
}

// Follow feeds a display until ctx ends.
func Follow(ctx context.Context, d Display, ask func(context.Context) (status.Status, error)) {
	for pause := 300 * time.Millisecond; ; {
		if backoff.Sleep(ctx, pause); ctx.Err() != nil {
			return
		}
		if s, err := ask(ctx); err == nil && s.Running {
			pause = d.Show(s)
		}
	}
}

// Lines logs what is pending, whenever that has changed.
func Lines(log *slog.Logger) Display { return &lines{log: log} }

type lines struct {
	log  *slog.Logger
	said status.Pending
}

func (l *lines) Log() *slog.Logger { return l.log }

func (l *lines) Show(s status.Status) time.Duration {
	if s.Pending != l.said {
		l.said = s.Pending
		l.log.Info("progress", "pending_files", s.Pending.Files, "pending_bytes", s.Pending.Bytes)
	}
	return 10 * time.Second
}

func (*lines) Close() {}

func (l *lines) Farewell(s status.Status, interrupted bool) {
	if interrupted && s.Pending.Files > 0 {
		l.log.Info("suspended; run publish again to go on", "pending_files", s.Pending.Files, "pending_bytes", s.Pending.Bytes)
	}
	if s.OnlyHere.Files > 0 {
		l.log.Info("some files are only on this computer; home gets them when a reader asks while publish runs", "files", s.OnlyHere.Files, "bytes", s.OnlyHere.Bytes)
	}
}
