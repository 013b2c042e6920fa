package folder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

// watching is a running watcher whose notices wait until the test takes them.
type watching struct {
	*Watcher
	t     *testing.T
	ctx   context.Context
	names chan string
}

func newWatching(t *testing.T, f *Folder, folders ...string) *watching {
	w, err := f.Watch()
	must(t, err)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	t.Cleanup(stop)
	names := make(chan string)
	running.Go(func() {
		w.Run(ctx, func(name string, _ bool) {
			select {
			case names <- name:
			case <-ctx.Done():
			}
		})
	})
	for _, name := range folders {
		must(t, w.Add(name))
	}
	return &watching{w, t, ctx, names}
}

// await takes notices until one names want.
func (w *watching) await(want string) {
	w.t.Helper()
	for {
		select {
		case name := <-w.names:
			if name == want {
				return
			}
		case <-w.ctx.Done():
			w.t.Fatalf("no notice of %s", want)
		}
	}
}

func TestAMovedFolderReportsUnderItsNewName(t *testing.T) {
	f := folderOf(t, map[string]string{"old/inner/a": ""})
	w := newWatching(t, f, "", "old", "old/inner")
	must(t, os.Rename(f.join("old"), f.join("new")))
	w.await("new")
	if runtime.GOOS == "windows" && os.Getenv("WINEPREFIX") != "" {
		return // Wine's recursive watch does not follow a folder that has moved.
	}
	must(t, w.Add("new"))
	must(t, w.Add("new/inner"))
	write(t, f, "new/inner/b", "")
	w.await("new/inner/b")
}

func TestAChangeInANewSubfolderIsReported(t *testing.T) {
	f := folderOf(t, nil)
	w := newWatching(t, f, "")
	must(t, os.Mkdir(f.join("sub"), 0o755))
	w.await("sub")
	must(t, w.Add("sub"))
	write(t, f, "sub/é.txt", "")
	w.await("sub/é.txt")
}

// The watcher is busy until the test takes its first notice, so fsnotify finds the folders gone when it hears that they have moved.
func TestFoldersThatAreMovedOutAndDeletedWhileTheWatcherIsBusy(t *testing.T) {
	files, folders := map[string]string{}, []string{""}
	for i := range 80 {
		files[fmt.Sprintf("%d/a", i)] = ""
		folders = append(folders, fmt.Sprint(i))
	}
	f, outside := folderOf(t, files), t.TempDir()
	w := newWatching(t, f, folders...)
	write(t, f, "first", "")
	for _, name := range folders[1:] {
		must(t, os.Rename(f.join(name), filepath.Join(outside, name)))
		must(t, os.RemoveAll(filepath.Join(outside, name)))
	}
	write(t, f, "last", "")
	w.await("last")
}

func TestAFolderThatIsReplacedIsWatchedAnew(t *testing.T) {
	f := folderOf(t, map[string]string{"a": ""})
	w := newWatching(t, f, "")
	must(t, os.Rename(f.Dir, filepath.Join(t.TempDir(), "old")))
	write(t, f, "b", "")
	// The intake takes notices all the time, and adds the folder again at each whole scan.
	heard := make(chan struct{})
	var scanning sync.WaitGroup
	defer scanning.Wait()
	defer close(heard)
	scanning.Go(func() {
		for {
			if err := errors.Join(w.Add(""), os.WriteFile(f.join("c"), []byte("more"), 0o644)); err != nil {
				t.Error(err)
			}
			select {
			case <-heard:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	w.await("c")
}
