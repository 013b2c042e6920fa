package site

import (
	"net/http"
	"sync"

	"github.com/fieldcast/fieldcast/internal/pages"
)

const (
	// loanBytes bounds the bodies that are being sent from memory. A reader who stalls keeps
	// its body there, also after the cache has let go of it.
	loanBytes = 24 << 20
	// A body of up to freeBytes takes little beside its connection, and is not counted.
	freeBytes = 32 << 10
)

// loans counts the readers of each body, so that a body takes its room once, however many they are.
type loans struct {
	mu      sync.Mutex
	readers map[any]int
	bytes   int
}

// borrow reports whether there is room to send a body of some size, which a pointer stands for.
// If so, call giveBack with the same arguments afterwards.
func (l *loans) borrow(body any, size int) bool {
	if size <= freeBytes {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.readers[body] == 0 {
		if l.bytes+size > loanBytes {
			return false
		}
		l.bytes += size
	}
	if l.readers == nil {
		l.readers = map[any]int{}
	}
	l.readers[body]++
	return true
}

func (l *loans) giveBack(body any, size int) {
	if size <= freeBytes {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readers[body]--
	if l.readers[body] == 0 {
		delete(l.readers, body)
		l.bytes -= size
	}
}

// busy answers a reader for whom there is no room, and no way to serve from the disk.
func busy(w http.ResponseWriter) {
	pages.Later(w, "Busy", "This server is sending much to many slow readers just now. This page tries again by itself.")
}
