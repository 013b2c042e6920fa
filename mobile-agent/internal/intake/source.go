package intake

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"os"

	"github.com/fieldcast/fieldcast/internal/update"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/protocol"
)

// Open returns the bytes of a request. Any goroutine may call it.
//
// Reads fail once the file has changed, unless it has only grown, as a log does. Home would find
// out too, but readers who take a file as it arrives would have had another file's bytes by then.
func (r *Requests) Open(request update.Request) (update.Source, error) {
	if name := r.in.spool.Snapshot(request.Entry); name != "" {
		if snapshot, err := os.Open(name); err == nil {
			return snapshot, nil
		}
	}
	stamp, edges, err := r.in.State.Stamp(request.Entry)
	if err != nil {
		return nil, err
	}
	file, info, err := r.in.Folder.Open(request.Source)
	if err != nil {
		return nil, err
	}
	s := source{file, request.Size, stamp, edges}
	if stamp == "" {
		s.edges = edgesOfEarlier(request, file)
	}
	if !s.holds(info) {
		_ = file.Close()
		return nil, update.ErrChanged
	}
	return s, nil
}

// edgesOfEarlier returns the edges of a version that a later one has followed, if the file still begins with it, and else 0.
func edgesOfEarlier(request update.Request, file *os.File) int64 {
	edges, err := folder.Edges(file, request.Size)
	hash := sha256.New()
	if err == nil {
		_, err = io.Copy(hash, io.NewSectionReader(file, 0, request.Size))
	}
	if err != nil || protocol.Digest(hash.Sum(nil)) != request.Digest {
		return 0
	}
	return edges
}

type source struct {
	*os.File
	size  int64
	stamp string
	edges int64
}

func (s source) holds(info fs.FileInfo) bool {
	if folder.Stamp(info) == s.stamp {
		return true
	}
	if info.Size() <= s.size {
		return false
	}
	edges, err := folder.Edges(s.File, s.size)
	return err == nil && edges == s.edges
}

func (s source) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.File.ReadAt(p, offset)
	if info, failure := s.Stat(); failure == nil && !s.holds(info) {
		return 0, update.ErrChanged
	}
	return n, err
}
