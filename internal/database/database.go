// Package database opens the programs' SQLite files. A committed transaction is on disk.
package database

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	codes "modernc.org/sqlite/lib"
)

// readers bounds the connections that read at once.
const readers = 4

// DB is a database that other processes may have open too. Its own methods read; Write changes it.
type DB struct {
	*sql.DB
	writer *sql.DB
	// name is the file's, and empty on another engine.
	name     string
	readOnly readOnly
}

// Querier is a DB or a transaction.
type Querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

// Open creates or opens the named file and applies the migrations that it lacks.
// The schema's version is the number of migrations applied, so a released one
// never changes. A file that lacks none is not written to.
func Open(name string, migrations ...string) (*DB, error) {
	// SQLite gives its journal the permissions of the file. An existing file is
	// left alone: closing any descriptor of it would drop this process's locks.
	if file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	db, err := newDB(name)
	if err != nil {
		return nil, err
	}
	if err := db.migrate(migrations); err != nil {
		_ = db.Close()
		return nil, err
	}
	return db, nil
}

// InMemory returns a new database that needs no disk, and is gone once it is closed.
func InMemory(migrations ...string) (*DB, error) {
	// SQLite shares it among the connections that give its name, while one of them is open.
	name := "/" + rand.Text()
	pool := func() *sql.DB {
		return sql.OpenDB(connector(func() (*conn, error) { return connect(name, "vfs=memdb&_pragma=busy_timeout(20000)") }))
	}
	db := Over(pool(), pool())
	db.writer.SetMaxOpenConns(1)
	if err := db.migrate(migrations); err != nil {
		_ = db.Close()
		return nil, err
	}
	return db, nil
}

// durable are the options under which a commit is on disk. On macOS that takes fullfsync, since
// a plain fsync leaves the data in the drive's cache.
const durable = "_pragma=busy_timeout(20000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
	"&_pragma=fullfsync(ON)&_pragma=checkpoint_fullfsync(ON)&_txlock=immediate"

// newDB sets up the pools, which connect when they are first used.
func newDB(name string) (*DB, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	db := &DB{name: name}
	db.DB = sql.OpenDB(connector(db.connectReader))
	db.writer = sql.OpenDB(connector(db.connectWriter))
	db.writer.SetMaxOpenConns(1)
	db.setReadOnly(false)
	return db, nil
}

// connectWriter tries again for a moment while the file is busy. If two processes turn a new file to
// WAL mode at once, SQLite fails one of them without waiting, since each would wait for the other.
func (db *DB) connectWriter() (*conn, error) {
	deadline := time.Now().Add(5 * time.Second)
	for {
		c, err := connect(db.name, durable)
		if primary(codeOf(err)) != codes.SQLITE_BUSY || time.Now().After(deadline) {
			return c, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Over returns a DB on another engine. The pools are apart so that no write waits for reads.
func Over(readers, writers *sql.DB) *DB { return &DB{DB: readers, writer: writers} }

func (db *DB) migrate(migrations []string) error {
	lacking, err := db.lacking(db.writer, migrations)
	if err != nil || lacking == "" {
		return nameFile(db.name, err)
	}
	return db.commit(func(tx *sql.Tx) error {
		// Another process may have applied them meanwhile.
		lacking, err := db.lacking(tx, migrations)
		if err != nil || lacking == "" {
			return err
		}
		_, err = tx.Exec(lacking)
		return err
	})
}

// lacking returns the migrations that the file lacks, as one script.
func (db *DB) lacking(q Querier, migrations []string) (script string, err error) {
	version, err := versionOf(q)
	if err != nil {
		return "", err
	}
	return db.scriptFrom(version, migrations)
}

func versionOf(q Querier) (version int, err error) {
	err = q.QueryRow("PRAGMA user_version").Scan(&version)
	return version, err
}

// scriptFrom joins the migrations that follow a version.
func (db *DB) scriptFrom(version int, migrations []string) (script string, err error) {
	if version > len(migrations) {
		return "", fmt.Errorf("cannot open %s: it has format %d, newer than this program's %d: upgrade the program", db.name, version, len(migrations))
	}
	for ; version < len(migrations); version++ {
		script += fmt.Sprintf("%s; PRAGMA user_version = %d;", migrations[version], version+1)
	}
	return script, nil
}

// Write runs change in a transaction, and commits it unless change fails.
func (db *DB) Write(change func(*sql.Tx) error) error {
	if db.readOnly.active.Load() {
		if err := db.resumeWriting(); err != nil {
			return err
		}
	}
	return db.commit(change)
}

func (db *DB) commit(change func(*sql.Tx) error) error {
	tx, err := db.writer.Begin()
	if err != nil {
		return nameFile(db.name, err)
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback()
		return nameFile(db.name, err)
	}
	return nameFile(db.name, tx.Commit())
}

// Close closes the file.
func (db *DB) Close() error { return errors.Join(db.DB.Close(), db.writer.Close()) }

// All runs a query and scans each row into the fields of a new T.
func All[T any](q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var one T
		if err := rows.Scan(fields(&one)...); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// fixed is a slice of an array that a blob must fill exactly.
type fixed []byte

// Scan implements sql.Scanner.
func (f fixed) Scan(value any) error {
	blob, _ := value.([]byte)
	if value != nil && len(blob) != len(f) {
		return fmt.Errorf("expected %d bytes, found %d", len(f), len(blob))
	}
	copy(f, blob)
	return nil
}

// Into returns a scan destination that fills the array behind b. NULL leaves it as it is.
func Into(b []byte) sql.Scanner { return fixed(b) }
