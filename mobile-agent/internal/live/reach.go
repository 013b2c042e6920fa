package live

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// headStart is how long a neighbor is tried alone before the next joins in.
	headStart = 500 * time.Millisecond
	// directoryWait is how long a new agent may take to hear from home before it
	// is worth saying that there is no neighbor.
	directoryWait = 3 * time.Second
)

// reach runs sessions with a neighbor, one after another. It returns when there is
// news that makes it worth trying again at once.
func (l *Live) reach(ctx context.Context) {
	news, cancel := context.WithCancel(ctx)
	defer cancel()
	l.mu.Lock()
	l.retry = cancel
	neighbors := l.neighbors
	l.mu.Unlock()

	warned := false
	backoff.Forever(news, l.config.Dialer.Random, func() bool {
		if len(neighbors) == 0 && !l.idle() {
			if backoff.Sleep(news, directoryWait); news.Err() == nil && !l.idle() {
				l.config.Log.Warn("nobody can watch, because home lists no neighbor server: check that home is reachable, and that a neighbor runs and has joined it")
			}
		}
		if len(neighbors) == 0 || l.idle() {
			<-news.Done()
			return false
		}
		connected, err := l.attempt(ctx, neighbors)
		if err != nil && ctx.Err() == nil && (connected || !warned) {
			l.config.Log.Warn("not connected to a neighbor; trying again", "cause", cmp.Or(l.config.Account.Closed(), err))
			warned = true
		}
		return connected
	})
}

func (l *Live) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.sources) == 0
}

// attempt runs one session, with the first of neighbors that answers.
func (l *Live) attempt(ctx context.Context, neighbors []protocol.Neighbor) (connected bool, err error) {
	var attempts sync.WaitGroup
	var first sync.Mutex
	contexts, cancels := make([]context.Context, len(neighbors)), make([]context.CancelFunc, len(neighbors))
	for i := range neighbors {
		contexts[i], cancels[i] = context.WithCancel(ctx)
		defer cancels[i]()
	}
	failures := make([]error, len(neighbors))
	for i, n := range neighbors {
		attempts.Go(func() {
			backoff.Sleep(contexts[i], time.Duration(i)*headStart)
			conn, failure := l.config.Dialer.Dial(contexts[i], channel.Server{URLs: n.URLs, Key: n.Grant.Key}, l.config.Grant)
			if failures[i] = failure; failure != nil {
				return
			}
			if !first.TryLock() {
				conn.Close(nil)
				return
			}
			for other, cancel := range cancels {
				if other != i {
					cancel()
				}
			}
			connected, err = true, l.converse(conn, n.Grant.Name)
		})
	}
	attempts.Wait()
	if !connected {
		err = errors.Join(failures...)
	}
	return connected, err
}
