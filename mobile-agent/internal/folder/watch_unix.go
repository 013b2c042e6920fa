//go:build unix

package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// kqueueEntries is the most files and folders that are watched on macOS and the BSDs, whose kqueue
// takes an open descriptor for each.
const kqueueEntries = 2000

// Watcher passes on the system's notices of change, for the folders added to it.
//
// Run never calls fsnotify, which holds its lock while it waits for Run to take a notice.
type Watcher struct {
	folder *Folder
	notify *fsnotify.Watcher
	// mostEntries, unless 0, is how many files and folders may be watched. room is how many more that leaves.
	mostEntries int64
	room        atomic.Int64

	// watched has the number of entries in each watched directory, if they are counted. Only Add uses it.
	watched map[string]int64

	mu sync.Mutex
	// gone has the names that were moved or removed since the last Add.
	gone map[string]bool
}

// Watch returns a watcher of no folder yet. Run it once.
func (f *Folder) Watch() (*Watcher, error) {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, explainLimit(err)
	}
	w := &Watcher{folder: f, notify: notify, watched: map[string]int64{}, gone: map[string]bool{}}
	if runtime.GOOS != "linux" {
		w.limitEntries(kqueueEntries)
	}
	return w, nil
}

func (w *Watcher) limitEntries(most int64) {
	w.mostEntries = most
	w.room.Store(most)
}

// explainLimit names the setting behind an error of inotify, which reports its limits as a full disk or as too many open files.
func explainLimit(err error) error {
	switch {
	case runtime.GOOS != "linux":
	case errors.Is(err, syscall.ENOSPC):
		return errors.New("the system allows no more watches: raise fs.inotify.max_user_watches with sysctl, and start the agent again")
	case errors.Is(err, syscall.EMFILE):
		return errors.New("the system allows no more watchers: raise fs.inotify.max_user_instances with sysctl, and start the agent again")
	}
	return err
}

// Add watches one folder, but not those within it. One goroutine calls it, which is not that of Run.
func (w *Watcher) Add(name string) error {
	w.dropGone()
	dir := w.folder.join(name)
	if err := w.count(dir); err != nil {
		_ = w.notify.Close() // This frees every descriptor, and ends Run.
		return err
	}
	err := w.notify.Add(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, fsnotify.ErrClosed) {
		return nil // The walk finds that out too.
	}
	return explainLimit(err)
}

// count notes that a directory is watched, and fails if there are now too many entries.
func (w *Watcher) count(dir string) error {
	if w.mostEntries == 0 {
		w.watched[dir] = 0
		return nil
	}
	entries, _ := os.ReadDir(dir) // What cannot be listed cannot be watched either.
	more := int64(len(entries)) - w.watched[dir]
	w.watched[dir] = int64(len(entries))
	if w.room.Add(-more) < 0 {
		return fmt.Errorf("it has over %d files, and this system would keep each of them open to watch it", w.mostEntries)
	}
	return nil
}

// dropGone removes the watches at and below the folders that have moved. They would go on
// reporting under their old names.
func (w *Watcher) dropGone() {
	w.mu.Lock()
	gone := w.gone
	w.gone = map[string]bool{}
	w.mu.Unlock()
	for name := range gone {
		if _, watched := w.watched[name]; !watched {
			delete(gone, name)
		}
	}
	if len(gone) == 0 {
		return
	}
	for watched, entries := range w.watched {
		for dir := watched; len(dir) >= len(w.folder.Dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if gone[dir] {
				delete(w.watched, watched)
				w.room.Add(entries)
				_ = w.notify.Remove(watched) // It may have gone with its folder.
				break
			}
		}
	}
}

// Run calls changed with the name of whatever may have changed, until ctx ends.
// The name is "" when notices were lost. A name that has appeared is one for which a
// further notice will come if anything is written to it.
func (w *Watcher) Run(ctx context.Context, changed func(name string, appeared bool)) {
	defer w.notify.Close()
	var created int64
	for {
		select {
		case event, open := <-w.notify.Events:
			if !open {
				return
			}
			w.pass(event, changed)
			if w.mostEntries > 0 && event.Has(fsnotify.Create) {
				created++
			}
			// kqueue has opened each new file. A whole scan has Add count them.
			if created > w.room.Load() && created > 0 {
				created = 0
				changed("", false)
			}
		case <-w.notify.Errors: // Whatever went wrong, a whole scan makes up for it.
			changed("", false)
		case <-ctx.Done():
			return
		}
	}
}

func (w *Watcher) pass(event fsnotify.Event, changed func(name string, appeared bool)) {
	if event.Has(fsnotify.Rename | fsnotify.Remove) {
		w.mu.Lock()
		w.gone[event.Name] = true
		w.mu.Unlock()
	}
	name, err := filepath.Rel(w.folder.Dir, event.Name)
	if err != nil || name == "." {
		changed("", false)
		return
	}
	// Other systems may miss a new file's first writes, or tell of them late.
	changed(filepath.ToSlash(name), event.Op == fsnotify.Create && runtime.GOOS == "linux")
}
