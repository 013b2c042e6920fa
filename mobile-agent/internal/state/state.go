// Package state is the agent's record of the folder: the latest version of each
// path, and what home has yet to acknowledge of it. That is the queue, as it
// outlasts a restart.
//
// A version is durable before it is announced, so a counter is never used twice.
package state

import (
	"database/sql"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/statedir"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/chunks"
	"github.com/fieldcast/fieldcast/protocol"
)

// Format is the layout of the agent's state directory.
var Format = statedir.Format{Program: "mobile-agent", Version: 1, Flag: "--state"}

// Deletions stay, so that any server can be told everything after its own cursor.
const schema = `
CREATE TABLE files (
    counter  INTEGER PRIMARY KEY AUTOINCREMENT,
    path     TEXT NOT NULL UNIQUE,
    name     TEXT NOT NULL,    -- as the file system spells it
    stamp    TEXT NOT NULL,    -- its size and times when it was read
    size     INTEGER NOT NULL,
    digest   BLOB NOT NULL,
    private  INTEGER NOT NULL,
    deleted  INTEGER NOT NULL,
    appended INTEGER NOT NULL, -- whether the previous version is a prefix
    held     INTEGER NOT NULL, -- whether it is gone, and its deletion unconfirmed
    owed     INTEGER           -- bytes that home was last known to lack; NULL once acknowledged
) STRICT;
CREATE INDEX queue ON files (owed) WHERE owed IS NOT NULL;
CREATE INDEX held ON files (held) WHERE held;
CREATE TABLE lists (          -- the chunks of a path's latest version, and of those that a server may hold
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    path   TEXT NOT NULL,
    digest BLOB NOT NULL,
    sent   INTEGER NOT NULL,
    list   BLOB NOT NULL,
    UNIQUE (path, digest)
) STRICT;
CREATE INDEX lists_by_digest ON lists (digest, sent);
CREATE TABLE spending (day TEXT PRIMARY KEY, total INTEGER NOT NULL, live INTEGER NOT NULL, pulled INTEGER NOT NULL) STRICT;
CREATE TABLE settings (       -- one row
    dir    TEXT NOT NULL,     -- where the files were last found
    limits TEXT NOT NULL      -- JSON
) STRICT;
INSERT INTO settings VALUES ('', '{}')`

// State is safe for concurrent use.
type State struct {
	db    *database.DB
	epoch protocol.Epoch
}

// File is the latest version of a path.
type File struct {
	protocol.Entry
	Name, Stamp    string
	Appended, Held bool
	// List is only for Record, and nil if the bytes were not read.
	List chunks.List
}

// Open opens the state in dir. Its versions are of the given epoch: after a new
// join, home's cursor is 0 and all are announced again.
func Open(dir string, epoch protocol.Epoch) (*State, error) {
	db, err := database.Open(filepath.Join(dir, "state.db"), schema)
	if err != nil {
		return nil, err
	}
	return &State{db, epoch}, nil
}

// Close closes the state.
func (s *State) Close() error { return s.db.Close() }

func (s *State) files(condition string, args ...any) ([]File, error) {
	return database.All(s.db, func(f *File) []any {
		f.Version.Epoch = s.epoch
		return []any{&f.Version.Counter, &f.Path, &f.Name, &f.Stamp, &f.Size, database.Into(f.Digest[:]), &f.Private, &f.Deleted, &f.Appended, &f.Held}
	}, `SELECT counter, path, name, stamp, size, digest, private, deleted, appended, held FROM files WHERE `+condition, args...)
}

// Under returns the files at or below a path, deletions aside; "" means all.
func (s *State) Under(path string) ([]File, error) {
	if path == "" {
		return s.files(`NOT deleted`)
	}
	return s.files(`NOT deleted AND (path = ?1 OR path > ?1 || '/' AND path < ?1 || '0')`, path)
}

// Name returns how the file system spells a path, or "" if no such file is known.
func (s *State) Name(path protocol.Path) (name string, err error) {
	err = s.db.QueryRow(`SELECT coalesce((SELECT name FROM files WHERE path = ?), '')`, path).Scan(&name)
	return name, err
}

// Stamp returns the stamp with which a path was last found, or "" if it then held other bytes.
func (s *State) Stamp(e protocol.Entry) (stamp string, err error) {
	err = s.db.QueryRow(`SELECT coalesce((SELECT stamp FROM files WHERE path = ? AND digest = ?), '')`, e.Path, e.Digest[:]).Scan(&stamp)
	return stamp, err
}

// After returns, in order, up to limit versions with counters above after and up to last.
func (s *State) After(after, last int64, limit int) ([]File, error) {
	return s.files(`counter > ? AND counter <= ? ORDER BY counter LIMIT ?`, after, last, limit)
}

// Latest returns those of the versions that are still their path's latest.
func (s *State) Latest(versions ...protocol.Version) ([]File, error) {
	counters := []int64{}
	for _, v := range versions {
		if v.Epoch == s.epoch {
			counters = append(counters, v.Counter)
		}
	}
	list, err := json.Marshal(counters)
	if err != nil {
		return nil, err
	}
	return s.files(`counter IN (SELECT value FROM json_each(?))`, string(list))
}

// Counter returns the highest counter given out.
func (s *State) Counter() (counter int64, err error) {
	err = s.db.QueryRow(`SELECT coalesce(max(seq), 0) FROM sqlite_sequence`).Scan(&counter)
	return counter, err
}

// Record saves files, in order. One whose counter is 0 becomes a new version and
// joins the queue; for any other, only its name, stamp and hold change.
func (s *State) Record(files []File) error {
	return s.db.Write(func(tx *sql.Tx) (err error) {
		for _, f := range files {
			if f.Version.Counter == 0 {
				_, err = tx.Exec(`REPLACE INTO files VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?4)`,
					f.Path, f.Name, f.Stamp, f.Size, f.Digest[:], f.Private, f.Deleted, f.Appended, f.Held)
				err = errors.Join(err, recordList(tx, f))
			} else {
				_, err = tx.Exec(`UPDATE files SET name = ?, stamp = ?, held = ? WHERE path = ?`, f.Name, f.Stamp, f.Held, f.Path)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Outrun handles a server whose cursor is past every counter given out here, which
// shows that the state is an old copy. All versions move beyond the cursor, to be
// announced again.
func (s *State) Outrun(cursor int64) error {
	if counter, err := s.Counter(); err != nil || counter >= cursor {
		return err
	}
	return s.db.Write(func(tx *sql.Tx) error {
		// Negating first keeps the new counters clear of the old.
		_, err := tx.Exec(`UPDATE files SET counter = -counter; UPDATE files SET counter = ?1 - counter;
			DELETE FROM sqlite_sequence; INSERT INTO sqlite_sequence SELECT 'files', coalesce(max(counter), ?1) FROM files`, cursor)
		return err
	})
}

// Settled stands for an acknowledged version in Owe.
const Settled = -1

// Owe records how many bytes home lacks of some versions, by counter.
func (s *State) Owe(owed map[int64]int64) error {
	if len(owed) == 0 {
		return nil
	}
	return s.db.Write(func(tx *sql.Tx) error { return owe(tx, owed) })
}

// OweOnly is Owe for all there is: home has the other versions up to announced,
// and none after it.
func (s *State) OweOnly(owed map[int64]int64, announced int64) error {
	return s.db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE files SET owed = NULL WHERE owed IS NOT NULL AND counter <= ?1;
			UPDATE files SET owed = size WHERE counter > ?1 AND owed IS NULL`, announced)
		return errors.Join(err, owe(tx, owed))
	})
}

func owe(tx *sql.Tx, owed map[int64]int64) error {
	for counter, bytes := range owed {
		if _, err := tx.Exec(`UPDATE files SET owed = nullif(?, ?) WHERE counter = ?`, bytes, Settled, counter); err != nil {
			return err
		}
	}
	return nil
}

// Pending returns the changes that home has yet to acknowledge, their bytes, and
// the number of deletions that are held.
func (s *State) Pending() (files, bytes, held int64, err error) {
	err = s.db.QueryRow(`SELECT count(*), coalesce(sum(owed), 0), (SELECT count(*) FROM files WHERE held)
		FROM files WHERE owed IS NOT NULL`).Scan(&files, &bytes, &held)
	return files, bytes, held, err
}

// Debt is a file that home lacks, and how much of it.
type Debt struct {
	Path  protocol.Path
	Bytes int64
}

// Debts returns up to limit of the files that are pending, the smallest first.
func (s *State) Debts(limit int) ([]Debt, error) {
	return database.All(s.db, func(d *Debt) []any { return []any{&d.Path, &d.Bytes} },
		`SELECT path, owed FROM files WHERE owed > 0 ORDER BY owed LIMIT ?`, limit)
}

// Folder returns the directory that the files were last found in, or "".
func (s *State) Folder() (dir string, err error) {
	err = s.db.QueryRow(`SELECT dir FROM settings`).Scan(&dir)
	return dir, err
}

// SetFolder records that directory.
func (s *State) SetFolder(dir string) error {
	return s.db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE settings SET dir = ?`, dir)
		return err
	})
}

// Present returns how many files are neither deleted nor held.
func (s *State) Present() (n int, err error) {
	err = s.db.QueryRow(`SELECT count(*) FROM files WHERE NOT deleted AND NOT held`).Scan(&n)
	return n, err
}
