package ingest

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// An agent hears of one path once in again, however many people read it.
	again = 3 * time.Second
	// Every message costs it bytes. So beside the first want of each version, readers
	// can cause chatter reports a second, and chatterBurst at once.
	chatter, chatterBurst = 1, 100
	// mostAsked bounds the memory of what was asked for.
	mostAsked = 20_000
)

// wants are the paths that readers asked for lately.
type wants struct {
	wanted, checks []protocol.Path
	// asked has the content that was last wanted of each path.
	asked map[protocol.Path]int64
	// recent holds what was reported since since.
	recent  map[report]bool
	since   time.Time
	chatter *rate.Limiter
	// held says that the agent's budget holds readers' requests back. It then hears only the first want of each version.
	held bool
}

type report struct {
	path  protocol.Path
	check bool
}

func newWants() wants {
	return wants{asked: map[protocol.Path]int64{}, recent: map[report]bool{}, chatter: rate.NewLimiter(chatter, chatterBurst)}
}

// want reports whether there is now something to tell.
func (w *wants) want(path protocol.Path, content int64) bool {
	if len(w.wanted) == protocol.MaxEntries || !w.due(report{path, false}, w.asked[path] != content) {
		return false
	}
	if len(w.asked) >= mostAsked {
		clear(w.asked)
	}
	w.asked[path], w.wanted = content, append(w.wanted, path)
	return true
}

func (w *wants) check(path protocol.Path) bool {
	if len(w.checks) == protocol.MaxEntries || !w.due(report{path, true}, false) {
		return false
	}
	w.checks = append(w.checks, path)
	return true
}

func (w *wants) due(r report, first bool) bool {
	if time.Since(w.since) > again {
		w.recent, w.since = map[report]bool{}, time.Now()
	}
	if !first && (w.held || w.recent[r] || !w.chatter.Allow()) {
		return false
	}
	w.recent[r] = true
	return true
}

func (w *wants) take() (wanted, checks []protocol.Path) {
	wanted, checks, w.wanted, w.checks = w.wanted, w.checks, nil, nil
	return wanted, checks
}
