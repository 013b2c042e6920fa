package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	codes "modernc.org/sqlite/lib"

	"github.com/fieldcast/fieldcast/internal/disk"
)

// ErrEmpty says that a file is missing, or has never been given a schema.
var ErrEmpty = errors.New("is missing or empty")

// exclusive are the options under which SQLite needs no room on the disk. The index of the
// write-ahead log lies in memory, and so do the pages that a migration changes.
const exclusive = "_pragma=busy_timeout(20000)&_pragma=locking_mode(EXCLUSIVE)&_pragma=cache_spill(OFF)&_pragma=temp_store(MEMORY)"

// leastRoom is how many free bytes make it worth trying to write again.
const leastRoom = 256 << 10

// readOnly is the state of a DB that was opened on a full disk.
type readOnly struct {
	active     atomic.Bool
	migrations []string

	mu sync.Mutex
	// tooLittle is the most room that has proved too little for the migrations.
	tooLittle int64
}

// OpenExisting is Open for a file that must hold a database already. Any other is left as it
// is, with an error that matches ErrEmpty.
//
// It also succeeds on a full disk. The DB then reads over one connection, which shuts other
// processes out and has the migrations applied in memory. Each Write fails until there is
// room, and the first that finds room returns the DB to normal.
func OpenExisting(name string, migrations ...string) (*DB, error) {
	// SQLite would delete the write-ahead log of an empty file.
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil, fmt.Errorf("%s %w", name, ErrEmpty)
	}
	db, err := newDB(name)
	if err != nil {
		return nil, err
	}
	err = db.requireSchema(db.writer)
	if err == nil {
		err = db.migrate(migrations)
	}
	if IsFull(err) && primary(codeOf(err)) != codes.SQLITE_BUSY {
		db.readOnly.migrations = migrations
		db.setReadOnly(true)
		err = db.requireSchema(db.DB)
	}
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return db, nil
}

func (db *DB) requireSchema(q Querier) error {
	version, err := versionOf(q)
	if err == nil && version == 0 {
		return fmt.Errorf("%s %w", db.name, ErrEmpty)
	}
	return nameFile(db.name, err)
}

// setReadOnly changes the pools. An idle writer would keep the reader from its exclusive lock.
func (db *DB) setReadOnly(on bool) {
	db.readOnly.active.Store(on)
	if on {
		db.writer.SetMaxIdleConns(0)
		db.SetMaxOpenConns(1)
		return
	}
	db.writer.SetMaxIdleConns(1)
	db.SetMaxOpenConns(readers)
	db.SetMaxIdleConns(readers)
}

// connectReader opens a connection for the pool of readers.
func (db *DB) connectReader() (*conn, error) {
	if !db.readOnly.active.Load() {
		return db.connectWriter()
	}
	c, err := connect(db.name, exclusive)
	if err != nil {
		return nil, err
	}
	if err := db.migrateInMemory(c); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// migrateInMemory applies the lacking migrations in a transaction that is never committed.
func (db *DB) migrateInMemory(c *conn) error {
	rows, err := c.QueryContext(context.Background(), "PRAGMA user_version", nil)
	if err != nil {
		return err
	}
	row := make([]driver.Value, 1)
	if err := errors.Join(rows.Next(row), rows.Close()); err != nil {
		return err
	}
	version, _ := row[0].(int64)
	script, err := db.scriptFrom(int(version), db.readOnly.migrations)
	if err != nil || script == "" || version == 0 {
		return err
	}
	_, err = c.ExecContext(context.Background(), "BEGIN; "+script+" PRAGMA query_only = ON", nil)
	return err
}

// resumeWriting returns a read-only DB to normal, or fails if the disk is still full.
func (db *DB) resumeWriting() error {
	db.readOnly.mu.Lock()
	defer db.readOnly.mu.Unlock()
	if !db.readOnly.active.Load() {
		return nil
	}
	free, err := disk.OS{}.Free(filepath.Dir(db.name))
	if err != nil {
		return err
	}
	if free < db.readOnly.tooLittle+leastRoom {
		return fullError{name: db.name}
	}
	// Readers wait for as long as their only connection is taken.
	reader, err := db.Conn(context.Background())
	if err != nil {
		return err
	}
	var failure error
	// The pool discards a connection that is reported as bad, and Raw returns that report.
	_ = reader.Raw(func(inner any) error {
		failure = errors.Join(inner.(*conn).Close(), db.migrate(db.readOnly.migrations))
		db.setReadOnly(failure != nil)
		return driver.ErrBadConn
	})
	if IsFull(failure) {
		db.readOnly.tooLittle = free
	}
	return failure
}
