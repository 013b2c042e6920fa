// Package state is the agent's record of the folder: the latest version of each
// path, and what home has yet to acknowledge of it. That is the queue, as it
// outlasts a restart.
//
// A version is durable before it is announced, so a counter is never used twice.
package state

import (
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/statedir"
	"github.com/fieldcast/fieldcast/protocol"
)

// Format is the layout of the agent's state directory.
var Format = statedir.Format{Program: "mobile-agent", Version: 1, Flag: "--state"}

// Each script takes the database to its next version. One that was released never changes.
var (
	//go:embed schema.sql
	schema string
	//go:embed schema2.sql
	schema2 string
	//go:embed schema3.sql
	schema3 string
)

// Kept is the stamp of a file that is gone from the folder, and stays at home.
const Kept = "kept"

// State is safe for concurrent use.
type State struct {
	db    *database.DB
	epoch protocol.Epoch
}

// Exists reports whether dir holds a state.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, fileName))
	return !errors.Is(err, fs.ErrNotExist)
}

const fileName = "state.db"

// Open opens the state in dir. Its versions are of the given epoch: after a new
// join, home's cursor is 0 and all are announced again.
func Open(dir string, epoch protocol.Epoch) (*State, error) {
	db, err := database.Open(filepath.Join(dir, fileName), schema, schema2, schema3)
	if err != nil {
		return nil, Explain(err)
	}
	return &State{db, epoch}, nil
}

// Blank returns the state of a device that has published nothing. It is not stored.
func Blank() (*State, error) {
	db, err := database.InMemory(schema, schema2, schema3)
	if err != nil {
		return nil, err
	}
	return &State{db: db}, nil
}

// Close closes the state.
func (s *State) Close() error { return s.db.Close() }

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

// Stamp returns the stamp and the edges with which a path was last found. The stamp is "" if it then held other bytes.
func (s *State) Stamp(e protocol.Entry) (stamp string, edges int64, err error) {
	err = s.db.QueryRow(`SELECT stamp, edges FROM files WHERE path = ? AND digest = ?`, e.Path, e.Digest[:]).Scan(&stamp, &edges)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return stamp, edges, err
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
	return s.files(`counter IN (SELECT value FROM json_each(?))`, jsonList(counters))
}

// jsonList returns the argument of a query's json_each.
func jsonList[T string | int64](values []T) string {
	list, _ := json.Marshal(values) // Strings and numbers always have a form.
	return string(list)
}

// Counter returns the highest counter given out.
func (s *State) Counter() (counter int64, err error) {
	err = s.db.QueryRow(`SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'files'`).Scan(&counter)
	return counter, err
}

// Hidden is After for the private files that a server may hold as public. With all,
// that is any of them.
func (s *State) Hidden(after, last int64, all bool, limit int) ([]File, error) {
	return s.files(`counter > ? AND counter <= ? AND private AND (hide OR ?) ORDER BY counter LIMIT ?`, after, last, all, limit)
}

// Disown records the deletion of those paths that are unknown here.
func (s *State) Disown(paths []protocol.Path) error {
	return s.db.Write(func(tx *sql.Tx) (err error) {
		for i := 0; i < len(paths) && err == nil; i++ {
			_, err = tx.Exec(`INSERT INTO files (path, name, stamp, size, digest, private, deleted, appended, held, owed)
				SELECT ?1, '', '', 0, zeroblob(32), FALSE, TRUE, FALSE, FALSE, 0 WHERE NOT EXISTS (SELECT 1 FROM files WHERE path = ?1)`, paths[i])
		}
		return err
	})
}

// Tell records that the versions so far may be announced, and returns the last one's counter.
func (s *State) Tell() (told int64, err error) {
	err = s.db.Write(func(tx *sql.Tx) error {
		return tx.QueryRow(`UPDATE settings SET told = max(told, coalesce((SELECT max(counter) FROM files), 0)) RETURNING told`).Scan(&told)
	})
	return told, err
}

// Told returns the highest counter that may have been announced.
func (s *State) Told() (told int64, err error) {
	err = s.db.QueryRow(`SELECT told FROM settings`).Scan(&told)
	return told, err
}

// Outrun handles a server whose cursor is past every counter announced from here, which
// shows that the state is an old copy. All versions move beyond the cursor, to be
// announced again.
func (s *State) Outrun(cursor int64) error {
	if told, err := s.Told(); err != nil || told >= cursor {
		return err
	}
	return s.db.Write(func(tx *sql.Tx) error {
		// Negating first keeps the new counters clear of the old.
		_, err := tx.Exec(`UPDATE files SET counter = -counter; UPDATE files SET counter = ?1 - counter, mirrored = FALSE; UPDATE settings SET told = ?1, compared = ?2;
			DELETE FROM sqlite_sequence WHERE name = 'files'; INSERT INTO sqlite_sequence SELECT 'files', coalesce(max(counter), ?1) FROM files`, cursor, oldCopy)
		return err
	})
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

// RecordLimit returns the last one that was given, which is this one unless it is 0. A command that
// forgot it must not make recordings give way.
func (s *State) RecordLimit(given int64) (limit int64, err error) {
	err = s.db.Write(func(tx *sql.Tx) error {
		return tx.QueryRow(`UPDATE settings SET record_limit = coalesce(nullif(?, 0), record_limit) RETURNING record_limit`, given).Scan(&limit)
	})
	return limit, err
}

// Present returns how many files are neither deleted, held nor kept.
func (s *State) Present() (n int, err error) {
	err = s.db.QueryRow(`SELECT count(*) FROM files WHERE NOT deleted AND NOT held AND stamp != ?`, Kept).Scan(&n)
	return n, err
}
