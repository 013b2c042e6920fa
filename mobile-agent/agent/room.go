package agent

import (
	"context"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

// startAgainAfter is how long an agent waits that could not start for lack of room.
const startAgainAfter = 3 * time.Second

// whileDiskIsFull calls start until that ends for another reason than a full disk. An agent that
// nobody looks after must outlast one. A command that somebody waits for fails at once.
func whileDiskIsFull(ctx context.Context, config Config, start func() error) error {
	for warned := false; ; warned = true {
		err := state.Explain(start())
		if !database.IsFull(err) || config.Once {
			return err
		}
		if !warned {
			config.Log.Warn("waiting for room", "cause", err)
		}
		backoff.Sleep(ctx, startAgainAfter)
		if ctx.Err() != nil {
			return nil
		}
	}
}
