package trial

import (
	"context"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/fieldcast/fieldcast/internal/bench/testbed"
)

// kept returns the share of the acknowledged bytes that the server holds as the
// file's. A server has some in its buffers at most moments, so kept watches for a
// second and until it has written, and takes the moment at which it had least.
func (b *bed) kept(ctx context.Context, s stage) (share float64) {
	began, first := time.Now(), stored(s.stores)
	for ctx.Err() == nil {
		size := stored(s.stores)
		share = max(share, float64(size)/float64(max(b.Counts().Acknowledged, size, 1)))
		if waited := time.Since(began); waited > s.flush || waited > time.Second && size != first {
			break
		}
		_ = testbed.SleepUntil(ctx, time.Now().Add(20*time.Millisecond))
	}
	return share
}

// stored is the size of the files under dirs. One that moves meanwhile from a later
// directory to an earlier one may be missed, but never counts twice.
func stored(dirs []string) (size int64) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					size += info.Size()
				}
			}
			return nil
		})
	}
	return size
}

func scale(counts []int64, share float64) {
	for i, count := range counts {
		counts[i] = int64(float64(count) * share)
	}
}
