package home

import (
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/fieldcast/fieldcast/internal/disk"
)

const (
	// reserveFile takes reserveBytes of the disk while that has between leastForReserve and mostForReserve free.
	reserveFile                     = "reserve"
	reserveBytes                    = 8 << 20
	leastForReserve, mostForReserve = 64 << 20, 2 << 30
)

// reserve keeps some room on a disk that is running low, and gives it to the catalog once another
// program has taken the rest. Withdrawals and revocations can then still be recorded. Uploads
// cannot use that room, since they stop well before a disk is full.
type reserve struct {
	data string
	log  *slog.Logger
}

// review makes the reserve or gives it up, as the free space requires.
func (r reserve) review() {
	free, err := disk.OS{}.Free(r.data)
	if err != nil || free >= mostForReserve {
		return
	}
	name := filepath.Join(r.data, reserveFile)
	if free < enoughRoom && os.Remove(name) == nil {
		r.log.Error("the disk is full; taking only deletions, revocations and other changes that need no upload", "data", r.data,
			"remedy", "free some space on that disk, but remove nothing from this directory; home then goes on by itself")
	}
	if info, err := os.Stat(name); free < leastForReserve || err == nil && info.Size() == reserveBytes {
		return
	}
	// A file system that compresses would keep no room for zeros.
	filler := make([]byte, reserveBytes)
	_, _ = rand.Read(filler)              // It never fails.
	_ = os.WriteFile(name, filler, 0o600) // The next review tries again.
}
