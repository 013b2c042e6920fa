package session

import (
	"context"
	"errors"
	"time"

	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// While the state's disk is full, the agent looks every roomEvery whether it has leastRoom bytes again.
	roomEvery = 10 * time.Second
	leastRoom = 1 << 20
)

var errRoomAgain = errors.New("the disk has room again")

// awaitRoom stands in for a session while the state cannot be written. It announces nothing, so the
// server calls nothing current, and it stays connected, so that the operator hears why.
func (l *Link) awaitRoom(ctx context.Context, to server, messages <-chan protocol.Message) error {
	l.update(func(r *Report) { r.Problem = l.fullDisk })
	look := time.NewTicker(roomEvery)
	defer look.Stop()
	for {
		select {
		case m := <-messages:
			l.hear(to, m)
		case <-look.C:
			if free, err := (disk.OS{}).Free(l.Dir); err != nil || free >= leastRoom {
				l.fullDisk = nil
				return errRoomAgain
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
