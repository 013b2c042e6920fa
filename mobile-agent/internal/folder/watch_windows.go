package folder

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Watcher passes on the system's notices of change. It has one recursive watch on the top of the
// folder, since Windows cannot rename a directory while one within it is open.
type Watcher struct {
	folder *Folder
	names  chan string
	// stopped closes when Run has ended.
	stopped chan struct{}

	mu sync.Mutex
	// tree is nil until the first Add.
	tree *treeWatch
}

// Watch returns a watcher of no folder yet. Run it once.
func (f *Folder) Watch() (*Watcher, error) {
	return &Watcher{folder: f, names: make(chan string), stopped: make(chan struct{})}, nil
}

// Add watches the whole folder if name is "", and does so anew if another directory has taken its place.
func (w *Watcher) Add(name string) error {
	if name != "" {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-w.stopped:
		return nil
	default:
	}
	if w.tree != nil && w.tree.watches(w.folder.Dir) {
		return nil
	}
	w.closeTree()
	tree, err := watchTree(w.folder.Dir, w.names)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil // The walk finds that out too.
	}
	w.tree = tree
	return err
}

// closeTree needs w.mu.
func (w *Watcher) closeTree() {
	if w.tree != nil {
		w.tree.close()
		w.tree = nil
	}
}

// Run calls changed with the name of whatever may have changed, until ctx ends. The name is "" when notices were lost.
func (w *Watcher) Run(ctx context.Context, changed func(name string, appeared bool)) {
	for {
		select {
		case name := <-w.names:
			changed(name, false)
		case <-ctx.Done():
			close(w.stopped)
			w.mu.Lock()
			defer w.mu.Unlock()
			w.closeTree()
			return
		}
	}
}

// treeWatch reads the changes at and below one directory.
type treeWatch struct {
	dir windows.Handle
	// identity tells the directory from one that takes its name later.
	identity string
	// The system writes to overlapped and buffer while a read is pending. Network shares take at most 64 KiB.
	overlapped windows.Overlapped
	buffer     []byte
	// closing is an event that close sets. stop closes with it, and done once the reading has ended.
	closing    windows.Handle
	stop, done chan struct{}
}

const watchedChanges = windows.FILE_NOTIFY_CHANGE_FILE_NAME | windows.FILE_NOTIFY_CHANGE_DIR_NAME |
	windows.FILE_NOTIFY_CHANGE_SIZE | windows.FILE_NOTIFY_CHANGE_LAST_WRITE

// watchTree returns once no change can be missed.
func watchTree(dir string, names chan<- string) (*treeWatch, error) {
	wide, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(wide, windows.FILE_LIST_DIRECTORY|windows.FILE_READ_ATTRIBUTES,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OVERLAPPED, 0)
	if err != nil {
		return nil, err
	}
	t := &treeWatch{dir: handle, buffer: make([]byte, 64<<10), stop: make(chan struct{}), done: make(chan struct{})}
	t.identity = identityOfHandle(handle)
	if t.overlapped.HEvent, err = windows.CreateEvent(nil, 1, 0, nil); err == nil {
		t.closing, err = windows.CreateEvent(nil, 1, 0, nil)
	}
	if err == nil {
		err = t.request()
	}
	if err != nil {
		_ = windows.CloseHandle(handle)
		t.closeEvents()
		return nil, err
	}
	go t.run(names)
	return t, nil
}

func (t *treeWatch) request() error {
	return windows.ReadDirectoryChanges(t.dir, &t.buffer[0], uint32(len(t.buffer)), true, watchedChanges, nil, &t.overlapped, 0)
}

// run ends when the watch is closed or fails, as it does when the directory is removed.
func (t *treeWatch) run(names chan<- string) {
	send := func(name string) {
		select {
		case names <- name:
		case <-t.stop:
		}
	}
	var err error
	for err == nil {
		var changed []string
		if changed, err = t.await(); err == nil {
			err = t.request()
		}
		for _, name := range changed {
			send(name)
		}
	}
	_ = windows.CloseHandle(t.dir) // A directory that is removed stays for as long as it is open.
	close(t.done)
	send("")
}

// shortName matches the 8.3 form of a name, which no pattern of the rules would fit.
var shortName = regexp.MustCompile(`~[0-9]`)

// await returns the names of the pending read.
func (t *treeWatch) await() (names []string, err error) {
	which, failure := windows.WaitForMultipleObjects([]windows.Handle{t.closing, t.overlapped.HEvent}, false, windows.INFINITE)
	closed := failure != nil || which == windows.WAIT_OBJECT_0
	if closed {
		_ = windows.CancelIoEx(t.dir, &t.overlapped) // The read may have completed meanwhile.
	}
	var size uint32
	err = windows.GetOverlappedResult(t.dir, &t.overlapped, &size, true)
	switch {
	case closed:
		return nil, fs.ErrClosed
	case errors.Is(err, windows.ERROR_NOTIFY_ENUM_DIR) || err == nil && size == 0:
		return []string{""}, nil // There were more changes than the buffer holds.
	case err != nil:
		return nil, err
	}
	for offset := uint32(0); ; {
		info := (*windows.FileNotifyInformation)(unsafe.Pointer(&t.buffer[offset]))
		name := filepath.ToSlash(windows.UTF16ToString(unsafe.Slice(&info.FileName, info.FileNameLength/2)))
		if shortName.MatchString(name) {
			name = ""
		}
		names = append(names, name)
		if info.NextEntryOffset == 0 {
			return names, nil
		}
		offset += info.NextEntryOffset
	}
}

// watches reports whether the watch still runs, on the directory that now has this name.
func (t *treeWatch) watches(dir string) bool {
	select {
	case <-t.done:
		return false
	default:
		return t.identity == identityAt(dir)
	}
}

func (t *treeWatch) close() {
	close(t.stop)
	_ = windows.SetEvent(t.closing) // The event is open.
	<-t.done
	t.closeEvents()
}

func (t *treeWatch) closeEvents() {
	_ = windows.CloseHandle(t.overlapped.HEvent)
	_ = windows.CloseHandle(t.closing)
}
