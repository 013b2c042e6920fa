package lan

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/fieldcast/fieldcast/internal/cleaning"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

var errGone = errors.New("no such file is public")

// judged is a file whose bytes the agent has judged to be public. A private file may at any time be
// moved or copied over a public name, so its reads fail with folder.ErrChanged once it holds other bytes.
type judged struct {
	state.File
	view view
	file *os.File
	// size and version are the length and the stamp that the file had when it was opened.
	size    int64
	version string
	// info and edges are those of the file when it was last seen to hold the bytes that are served.
	info  fs.FileInfo
	edges int64
	// planned says that the file has been searched for positions, which no change may follow.
	planned bool
}

// open fails with folder.ErrChanged unless the agent has judged what the file now holds to be public.
func (v view) open(ctx context.Context, found state.File) (*judged, error) {
	file, info, err := v.Intake.Folder.Open(found.Name)
	if err != nil {
		return nil, errGone
	}
	j := &judged{File: found, view: v, file: file, size: info.Size(), version: folder.Stamp(info), info: info}
	j.edges, err = folder.Edges(file, j.size)
	if err == nil && j.version != found.Stamp && !j.merelyGrown() && !j.cleared(ctx) {
		err = folder.ErrChanged
	}
	if err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

// merelyGrown reports whether the file is a log that still begins with all of its recorded version.
// Only a file that has grown before counts as one, since a private table may begin with all of a public template.
func (j *judged) merelyGrown() bool {
	if !j.Appended || j.Size == 0 || j.size <= j.Size {
		return false
	}
	hash := sha256.New()
	_, err := io.Copy(hash, io.NewSectionReader(j, 0, j.Size))
	return err == nil && protocol.Digest(hash.Sum(nil)) == j.Digest
}

// cleared has the agent judge a change that it has yet to record.
func (j *judged) cleared(ctx context.Context) bool {
	stamp, public := j.view.Intake.Cleared(ctx, j.Name)
	return public && stamp == j.version
}

func (j *judged) close() { _ = j.file.Close() }

// key names the bytes that are served.
func (j *judged) key() string { return j.version + " " + j.Name }

// ReadAt looks at the file after each read, so that it returns no byte that was written since the judgement.
func (j *judged) ReadAt(p []byte, offset int64) (int, error) {
	n, err := j.file.ReadAt(p, offset)
	now, failure := j.file.Stat()
	if failure != nil {
		return 0, failure
	}
	if folder.Stamp(now) != folder.Stamp(j.info) {
		if !j.unharmed(now) {
			return 0, folder.ErrChanged
		}
		j.info = now
	}
	return n, err
}

// unharmed reports whether a change has left the bytes that are served alone:
// the file has grown as a log does, or another file has taken its name.
func (j *judged) unharmed(now fs.FileInfo) bool {
	if edges, err := folder.Edges(j.file, j.size); err != nil || edges != j.edges {
		return false
	}
	if now.Size() > j.info.Size() {
		return !j.planned
	}
	successor, info, err := j.view.Intake.Folder.Open(j.Name)
	if err != nil {
		return false
	}
	defer successor.Close()
	return !os.SameFile(info, now) && now.Size() == j.info.Size() && now.ModTime().Equal(j.info.ModTime())
}

// plan returns how the file is cleaned for readers.
func (j *judged) plan() (cleaning.Plan, error) {
	if j.view.rules.PublicPositions() {
		return cleaning.Plan{}, nil
	}
	needed, err := cleaning.MayNeed(j.Name, j, j.size)
	if !needed {
		return cleaning.Plan{}, err
	}
	j.planned = true
	return j.view.small.plan(j)
}
