package state

import (
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/protocol"
)

// Verified returns the files in the folder whose latest version home or a mirror has acknowledged whole.
func (s *State) Verified() ([]File, error) {
	return s.files(`NOT (deleted OR held OR dormant) AND owed IS NULL AND stamp != ? ORDER BY path`, Kept)
}

// Forsaken returns the files that are kept, although home lacks their latest version.
func (s *State) Forsaken() ([]File, error) {
	return s.files(`counter IN (SELECT counter FROM files WHERE owed IS NOT NULL UNION SELECT counter FROM files WHERE dormant) AND stamp = ? AND NOT deleted`, Kept)
}

// Flawed returns up to limit files with a flaw. A position matters only in a public one.
func (s *State) Flawed(flaw folder.Flaws, limit int) ([]File, error) {
	return s.files(`flaws AND flaws & ? AND NOT (private AND ?) ORDER BY path LIMIT ?`, flaw, flaw != folder.Unconvertible, limit)
}

// OnlyHere counts the files that wait for a reader to ask, and of which home lacks the latest version.
func (s *State) OnlyHere() (files, bytes int64, err error) {
	err = s.db.QueryRow(`SELECT count(*), coalesce(sum(size), 0) FROM files WHERE dormant AND owed IS NULL AND NOT deleted`).Scan(&files, &bytes)
	return files, bytes, err
}

// Heard returns when a server last said what it lacks, or the zero time if that is unknown.
func (s *State) Heard() (time.Time, error) {
	var seconds int64
	if err := s.db.QueryRow(`SELECT heard FROM settings`).Scan(&seconds); err != nil || seconds == 0 {
		return time.Time{}, err
	}
	return time.Unix(seconds, 0), nil
}

// FirstHeld returns a file whose deletion is held, if there is one.
func (s *State) FirstHeld() ([]File, error) { return s.files(`held LIMIT 1`) }

const public = `NOT (deleted OR held OR private) AND stamp != '` + Kept + `' AND `

// Public returns the public file at a path, if the folder has it.
func (s *State) Public(path protocol.Path) ([]File, error) { return s.files(public+`path = ?`, path) }

// NextPublic returns the first such file within a folder, "" or "a/", that is not the child named after, nor within it.
func (s *State) NextPublic(folder, after string) ([]File, error) {
	// No path holds the byte 0xFF, so it sorts after all that share a prefix.
	if strings.HasSuffix(after, "/") {
		after += "\xff"
	}
	return s.files(public+`path > ? AND path < ? ORDER BY path LIMIT 1`, folder+after, folder+"\xff")
}

// LastPublic returns those within a folder that sort last, backwards.
func (s *State) LastPublic(folder string, limit int) ([]File, error) {
	return s.files(public+`path > ? AND path < ? ORDER BY path DESC LIMIT ?`, folder, folder+"\xff", limit)
}
