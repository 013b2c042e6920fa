package record

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// DefaultLimit bounds all recordings together, in bytes.
	DefaultLimit = 2_000_000_000
	// leastFree is left of the disk, for the agent's own state if nothing else.
	leastFree = 100_000_000
	// unfinished ends the name of a file that is being written, which is never published.
	unfinished = ".part"
)

// ErrNoFolder says that there is nowhere to record to.
var ErrNoFolder = errors.New("recordings go into the published folder, and there is none yet: run mobile-agent publish FOLDER first")

// Shelf is the recordings in a folder. It is safe for concurrent use.
type Shelf struct {
	// GaveWay is told of each recording that is removed to keep within the limit.
	GaveWay func(Recording)

	mu          sync.Mutex
	dir         string
	limit, used int64
	writing     map[string]bool
}

// Use makes dir the folder, and finishes the files that a crash has left there.
func (s *Shelf) Use(dir string, limit int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir, s.limit = dir, cmp.Or(limit, DefaultLimit); s.writing == nil {
		s.writing = map[string]bool{}
	}
	// Whoever records finds out if it cannot be opened.
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		s.survey(root)
	}
}

// Ready fails with ErrNoFolder until there is one.
func (s *Shelf) Ready() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		return ErrNoFolder
	}
	return nil
}

// survey returns each stream's recordings, the oldest first. They go by number, since the clock may be wrong.
func (s *Shelf) survey(root *os.Root) map[string][]Recording {
	streams := map[string][]Recording{}
	s.used = 0
	for _, r := range list(root) {
		if !r.finished && !s.writing[r.Name] && !salvage(root, r) {
			continue
		}
		streams[r.Stream] = append(streams[r.Stream], r)
		s.used += r.Size
	}
	for _, all := range streams {
		slices.SortFunc(all, func(a, b Recording) int { return cmp.Compare(a.number, b.number) })
	}
	return streams
}

// salvage gives its name to a file that a crash has left unfinished, and reports whether it is a recording now.
func salvage(root *os.Root, r Recording) bool {
	if r.Size == 0 && root.Remove(r.Name+unfinished) == nil {
		return false
	}
	return root.Rename(r.Name+unfinished, r.Name) == nil
}

// makeRoom removes the oldest recordings of whichever stream has the most.
func (s *Shelf) makeRoom(root *os.Root, bytes int64) error {
	for streams := s.survey(root); s.used+bytes > s.limit; {
		var fullest string
		var most int64
		for stream, all := range streams {
			var size int64
			for _, r := range all {
				size += r.Size
			}
			if size > most && !s.writing[all[0].Name] {
				fullest, most = stream, size
			}
		}
		if fullest == "" {
			return fmt.Errorf("--record-limit %s has no room for what is being recorded", humanize.Bytes(uint64(s.limit)))
		}
		oldest := streams[fullest][0]
		if err := root.Remove(oldest.Name); err != nil {
			return err
		}
		streams[fullest], s.used = streams[fullest][1:], s.used-oldest.Size
		s.GaveWay(oldest)
	}
	return nil
}

// file is a recording, which is created when it has its first fragment.
type file struct {
	shelf *Shelf
	// Its name has a number between stream and rest.
	stream, rest, name string
	root               *os.Root
	out                *os.File
	size, most         int64
}

func (s *Shelf) next(source protocol.Source, extension string) *file {
	if source.Private {
		extension = ".private" + extension
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return &file{shelf: s, stream: string(source.Name), rest: "_" + time.Now().UTC().Format(pages.RecordingTime) + extension, most: s.limit / 8}
}

// large reports whether it should end, so that a small limit still holds several.
func (f *file) large() bool { return f.size >= f.most }

// reserve creates the file if need be, and counts more bytes of it.
func (f *file) reserve(bytes int64) (err error) {
	s := f.shelf
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.root == nil {
		if f.root, err = os.OpenRoot(s.dir); err != nil {
			return err
		}
		number := int64(1)
		if all := s.survey(f.root)[f.stream]; len(all) > 0 {
			number += all[len(all)-1].number
		}
		f.name = fmt.Sprintf("%s/%s/%06d%s", pages.Recordings, f.stream, number, f.rest)
	}
	if free, err := (disk.OS{}).Free(s.dir); err == nil && free-bytes < leastFree {
		return errors.New("the disk is nearly full: free some, or lower --record-limit")
	}
	if s.used+bytes > s.limit {
		err = s.makeRoom(f.root, bytes)
	}
	if err == nil && f.out == nil {
		if err = f.root.MkdirAll(path.Dir(f.name), 0o755); err == nil {
			s.writing[f.name] = true
			f.out, err = f.root.OpenFile(f.name+unfinished, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		}
	}
	s.used += bytes
	return err
}

// add appends a fragment, and brings the header up to date.
func (f *file) add(header, fragment []byte) error {
	if f.size == 0 {
		fragment = append(header, fragment...)
	}
	if err := f.reserve(int64(len(fragment))); err != nil {
		return err
	}
	_, err := f.out.Write(fragment)
	if f.size += int64(len(fragment)); err == nil {
		_, err = f.out.WriteAt(header, 0)
	}
	return cmp.Or(err, f.out.Sync())
}

// close gives it its name. Failing that, the next survey does.
func (f *file) close() {
	f.shelf.mu.Lock()
	defer f.shelf.mu.Unlock()
	if delete(f.shelf.writing, f.name); f.out != nil {
		_, _ = f.out.Close(), f.root.Rename(f.name+unfinished, f.name)
	}
	if f.root != nil {
		_ = f.root.Close()
	}
}
