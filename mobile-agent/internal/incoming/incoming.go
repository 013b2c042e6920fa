// Package incoming adds files to the published folder, from the console and by upload
// links. A file appears whole or not at all, and one that fails leaves nothing behind.
package incoming

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// ErrDiskFull says that the disk of the folder, or that of the state, has no room for a file.
var ErrDiskFull = errors.New("the disk is full")

// Receiver adds files to one folder. It is safe for concurrent use.
type Receiver struct {
	Folder *folder.Folder
	State  *state.State
}

// File is one to add.
type File struct {
	// Path is the one that its sender has asked for.
	Path    protocol.Path
	Content io.Reader
	// Choose returns the path that it is to have, or refuses it. It is called before the content is
	// read, and again when the file takes its place, while no other incoming file can take one.
	Choose func() (protocol.Path, error)
	// Inbox, unless nil, is the digest of the upload link that it comes by. Cost is what it takes of that link's room.
	Inbox *protocol.Digest
	Cost  int64
}

// Add returns the path that a file has got. Beside the errors of Choose and of the
// content, it may fail with ErrDiskFull, state.ErrNoInbox or a state.NoRoomError.
func (r Receiver) Add(file File) (protocol.Path, error) {
	added, err := r.add(file)
	if database.IsFull(err) {
		err = ErrDiskFull
	}
	return added, err
}

func (r Receiver) add(file File) (added protocol.Path, err error) {
	if _, err := file.Choose(); err != nil {
		return "", err
	}
	partial, err := r.Folder.NewPartial(file.Path)
	if err != nil {
		return "", err
	}
	upload := state.Upload{Partial: partial.Name(), Inbox: file.Inbox, Cost: file.Cost}
	defer func() {
		// If either step fails, the record stays for Recover.
		if leftBehind := partial.Close(); leftBehind == nil && err != nil {
			_ = r.State.ForgetUpload(upload.Partial)
		}
	}()
	if err := r.State.BeginUpload(upload); err != nil {
		return "", err
	}
	if err := partial.Write(file.Content); err != nil {
		return "", fmt.Errorf("cannot write %s: %w", file.Path, err)
	}
	err = r.State.FinishUpload(upload, func() error {
		chosen, err := file.Choose()
		if err != nil {
			return err
		}
		added = chosen
		return partial.Place(chosen)
	})
	return added, err
}

// Occupant is what has a path already. The zero value is nothing.
type Occupant struct {
	// Path may differ in case from the one that was asked about.
	Path     protocol.Path
	IsFolder bool
	// OnlyAtHome says that it is gone from the folder, but kept at home, or its deletion held.
	OnlyAtHome bool
}

// Occupant looks in the folder, and among the files that home is known to have.
func (r Receiver) Occupant(path protocol.Path) (Occupant, error) {
	found, isFolder, err := r.Folder.Alike(path)
	if err != nil || found == path {
		return Occupant{Path: found, IsFolder: isFolder}, err
	}
	known, err := r.State.Alike(path)
	if err != nil {
		return Occupant{}, err
	}
	if len(known) > 0 {
		return Occupant{Path: known[0].Path, OnlyAtHome: known[0].Held || known[0].Stamp == state.Kept}, nil
	}
	if found != "" {
		return Occupant{Path: found, IsFolder: isFolder}, nil
	}
	_, isFolder, err = r.State.Occupied(path)
	if err != nil || !isFolder {
		return Occupant{}, err
	}
	return Occupant{Path: path, IsFolder: true, OnlyAtHome: true}, nil
}

// Taken reports whether a path has an occupant. For a file that the site has, it does not list the folder.
func (r Receiver) Taken(path protocol.Path) (bool, error) {
	known, _, err := r.State.Occupied(path)
	if err != nil || known {
		return known, err
	}
	occupant, err := r.Occupant(path)
	return occupant.Path != "", err
}

// Recover undoes the uploads that were under way when the agent last ended: it gives back their
// links' room, and removes their partial files. What it cannot undo is left for the next start.
func Recover(st *state.State, log *slog.Logger) {
	partials, err := st.AbandonUploads()
	if err != nil {
		log.Warn("cannot give back the room of unfinished uploads", "cause", err)
	}
	for _, partial := range partials {
		if _, err := os.Stat(filepath.Dir(partial)); err != nil {
			continue // Its drive may come back.
		}
		err := os.Remove(partial)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			err = st.ForgetUpload(partial)
		}
		if err != nil {
			log.Warn("cannot remove what an unfinished upload has left", "cause", err)
		}
	}
}
