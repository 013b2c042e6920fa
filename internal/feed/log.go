// Package feed holds the latest lines of a feed, for readers that follow it over
// HTTP or a control channel.
package feed

import (
	"context"
	"io"
	"sync"
	"time"
)

const (
	// A log forgets its oldest lines beyond either bound.
	keptBytes = 1 << 20
	keptLines = 1 << 16
	// A new reader starts with the last few lines, and with all that are so recent
	// that they may have been written while it was asking.
	recentLines = 10
	recentTime  = 2 * time.Second
	// batchBytes is where a batch of lines is cut.
	batchBytes = 16 << 10
)

type line struct {
	text string
	// number is the source's; offset is the size of all that this log took before.
	number, offset int64
	taken          time.Time
}

// Log is a bounded log of lines. Writers never wait for readers.
type Log struct {
	mu    sync.Mutex
	lines []line
	// forgotten counts the lines that came before lines[0].
	forgotten  int64
	next, size int64
	closed     bool
	changed    chan struct{}
}

// NewLog returns an empty log.
func NewLog() *Log { return &Log{changed: make(chan struct{})} }

// Size is what lines count for in a receipt.
func Size(lines ...string) (size int64) {
	for _, text := range lines {
		size += int64(len(text)) + 1
	}
	return size
}

// Put adds lines numbered from first, except for those that the log has had already.
func (l *Log) Put(first int64, lines ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	now := time.Now()
	for i, text := range lines {
		if number := first + int64(i); number >= l.next {
			l.lines = append(l.lines, line{text, number, l.size, now})
			l.next, l.size = number+1, l.size+Size(text)
		}
	}
	for len(l.lines) > keptLines || len(l.lines) > 1 && l.size-l.lines[0].offset > keptBytes {
		l.lines[0] = line{}
		l.lines = l.lines[1:]
		l.forgotten++
	}
	close(l.changed)
	l.changed = make(chan struct{})
}

// Close ends the feed. Readers still get the lines that they lack.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		l.closed = true
		close(l.changed)
	}
}

// Next returns the number after that of the latest line.
func (l *Log) Next() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.next
}

// Reader is one reader's place in a log.
type Reader struct {
	log      *Log
	position int64
	start    int64
}

// Reader returns a reader that starts with the log's recent lines.
func (l *Log) Reader() *Reader {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := max(len(l.lines)-recentLines, 0)
	// Half of the log is left for the reader to fall behind in.
	for i > 0 && time.Since(l.lines[i-1].taken) < recentTime &&
		l.size-l.lines[i-1].offset < keptBytes/2 && len(l.lines)-i < keptLines/2 {
		i--
	}
	r := &Reader{log: l, position: l.forgotten + int64(i), start: l.size}
	if i < len(l.lines) {
		r.start = l.lines[i].offset
	}
	return r
}

// Due returns the size of all lines from r's first on, whether or not it has read them.
func (r *Reader) Due() int64 {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return r.log.size - r.start
}

// batch is a run of consecutive lines.
type batch struct {
	first int64
	lines []string
	// missed says that the log forgot lines before the reader got to them.
	missed bool
}

// poll returns the next lines or, if there are none yet, a channel to wait on. At
// the end of the feed it returns io.EOF.
func (r *Reader) poll() (batch, <-chan struct{}, error) {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	b := batch{missed: r.position < l.forgotten}
	r.position = max(r.position, l.forgotten)
	unread := l.lines[r.position-l.forgotten:]
	switch {
	case len(unread) == 0 && l.closed:
		return b, nil, io.EOF
	case len(unread) == 0:
		return b, l.changed, nil
	}
	b.first = unread[0].number
	for i, next := range unread {
		if next.number != b.first+int64(i) || next.offset-unread[0].offset >= batchBytes {
			break
		}
		b.lines = append(b.lines, next.text)
	}
	r.position += int64(len(b.lines))
	return b, nil, nil
}

// Forward hands lines to send until the feed or ctx ends, or send fails. If send
// is too slow for the feed, lines are left out.
func (r *Reader) Forward(ctx context.Context, send func(first int64, lines []string) error) {
	for ctx.Err() == nil {
		b, wait, err := r.poll()
		if err != nil || wait == nil && send(b.first, b.lines) != nil {
			return
		}
		if wait != nil {
			select {
			case <-wait:
			case <-ctx.Done():
			}
		}
	}
}
