package intake

import (
	"io/fs"
	"os"

	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
)

// Open returns the bytes of a request. Any goroutine may call it.
//
// Reads fail once the file has changed, unless it has grown, as a log does. Home would
// find out, but only when all of it has been sent in vain.
func (r *Requests) Open(request update.Request) (update.Source, error) {
	if name := r.in.spool.Snapshot(request.Entry); name != "" {
		if snapshot, err := os.Open(name); err == nil {
			return snapshot, nil
		}
	}
	stamp, err := r.in.State.Stamp(request.Entry)
	if err != nil {
		return nil, err
	}
	file, info, err := r.in.Folder.Open(request.Source)
	if err != nil {
		return nil, err
	}
	s := source{file, request.Size, stamp}
	if !s.holds(info) {
		_ = file.Close()
		return nil, update.ErrChanged
	}
	return s, nil
}

type source struct {
	*os.File
	size  int64
	stamp string
}

func (s source) holds(info fs.FileInfo) bool {
	return info.Size() > s.size || folder.Stamp(info) == s.stamp
}

func (s source) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.File.ReadAt(p, offset)
	if info, failure := s.Stat(); failure == nil && !s.holds(info) {
		return 0, update.ErrChanged
	}
	return n, err
}
