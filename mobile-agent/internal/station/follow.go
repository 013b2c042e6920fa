package station

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
)

const (
	followEvery = 100 * time.Millisecond
	// lastBytes of the file are read at the start, so that a slow sensor's readers see its last lines.
	lastBytes = 1024
)

// follower reads what is added to a file, and then all of whichever file takes its
// name.
type follower struct {
	ctx   context.Context
	name  string
	fault func(error)

	file   *os.File
	offset int64
	// before is what was last read. If that is no longer there, the file has been written anew.
	before []byte
	// begun says that a file has been looked for. torn says that the first line that is read has lost its beginning.
	begun, torn bool
	// private is how the file ended when its feed became public. Nothing up to there is passed on.
	private []byte
	// placed says that the open file has been searched for that.
	placed bool
	// last is the latest byte that was passed on.
	last byte
}

func follow(ctx context.Context, name string, private []byte, fault func(error)) *follower {
	return &follower{ctx: ctx, name: name, private: private, fault: fault, last: '\n'}
}

func (f *follower) close() {
	if f.file != nil {
		_ = f.file.Close()
		f.file, f.placed = nil, false
	}
}

// Read waits for more. It fails only when the context has ended.
func (f *follower) Read(p []byte) (int, error) {
	for ; f.ctx.Err() == nil; backoff.Sleep(f.ctx, followEvery) {
		if n := f.read(p); n > 0 {
			f.last = p[n-1]
			return n, nil
		}
	}
	return 0, context.Cause(f.ctx)
}

func (f *follower) read(p []byte) int {
	// The name is looked at first, so that what was written before a rotation is read.
	named, err := os.Stat(f.name)
	if err == nil && !named.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a plain file", f.name)
	}
	if f.file == nil && err == nil {
		if f.file, err = os.Open(f.name); !f.begun && named.Size() > lastBytes {
			f.offset, f.torn = named.Size()-lastBytes, true
		}
	}
	if f.fault(err); f.file == nil {
		f.begun = true
		return 0
	}
	f.begun = true
	if !f.placed && !f.skipPrivate() {
		return 0
	}
	still := make([]byte, len(f.before))
	n, _ := f.file.ReadAt(still, f.offset-int64(len(still))) // What cannot be read is taken for gone.
	if !bytes.Equal(still[:n], f.before) {
		return f.startOver(p)
	}
	if n, _ = f.file.ReadAt(p, f.offset); n == 0 {
		if open, failure := f.file.Stat(); err == nil && (failure != nil || !os.SameFile(open, named)) {
			return f.startOver(p)
		}
		return 0
	}
	f.offset, f.before = f.offset+int64(n), append(f.before, p[:n]...)
	if f.before = bytes.Clone(f.before[max(len(f.before)-lastBytes, 0):]); f.torn {
		_, rest, whole := bytes.Cut(p[:n], []byte("\n"))
		f.torn = !whole
		return copy(p, rest)
	}
	return n
}

// skipPrivate moves past the private lines of a file that has just been opened. It reports false
// if the file is empty, and so may yet be filled with them.
func (f *follower) skipPrivate() bool {
	if len(f.private) == 0 {
		return true
	}
	if info, err := f.file.Stat(); err != nil || info.Size() == 0 {
		f.close()
		return false
	}
	end := endOf(f.private, f.file, max(f.offset-int64(len(f.private)), 0))
	if end == 0 && f.offset == 0 {
		f.private = nil // The private lines have been rotated away.
	} else if end > f.offset {
		f.offset, f.before = end, bytes.Clone(f.private)
		f.torn = !bytes.HasSuffix(f.private, []byte("\n"))
	}
	f.placed = true
	return true
}

// startOver ends the line that the old content has left open, if any.
func (f *follower) startOver(p []byte) int {
	f.close()
	if f.offset, f.before, f.torn = 0, nil, false; f.last != '\n' {
		return copy(p, "\n")
	}
	return 0
}
