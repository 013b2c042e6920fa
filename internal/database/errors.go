package database

import (
	"errors"
	"fmt"
	"path/filepath"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/fieldcast/fieldcast/internal/disk"
)

// IsFull reports whether err comes of a full disk, whether SQLite met it or a plain write did.
func IsFull(err error) bool {
	if _, named := errors.AsType[fullError](err); named {
		return true
	}
	code := codeOf(err)
	// The second code says that the index of the write-ahead log could not grow.
	return primary(code) == codes.SQLITE_FULL || code == codes.SQLITE_IOERR_SHMSIZE || disk.IsFull(err)
}

// IsDamaged reports whether err says that a database file is corrupt, cut short or no database at all.
func IsDamaged(err error) bool {
	code := primary(codeOf(err))
	return code == codes.SQLITE_CORRUPT || code == codes.SQLITE_NOTADB
}

// codeOf returns SQLite's extended result code, or 0 for any other error.
func codeOf(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return 0
}

// primary returns the kind of an extended result code.
func primary(code int) int { return code & 0xff }

// fullError names the file that cannot be written. The cause's own words would only repeat that the disk is full.
type fullError struct {
	name  string
	cause error
}

func (e fullError) Error() string { return "the disk that holds " + e.name + " is full" }

func (e fullError) Unwrap() error { return e.cause }

// nameFile adds the name of the file to an error of SQLite. It leaves other errors as they are.
// The remedy differs between the programs, so they add it.
func nameFile(name string, err error) error {
	switch {
	case codeOf(err) == 0:
		return err
	case IsFull(err) || comesOfLackOfRoom(name, err):
		return fullError{name, err}
	case IsDamaged(err):
		return fmt.Errorf("%s is damaged (%w)", name, err)
	}
	return fmt.Errorf("cannot use %s: %w", name, err)
}

// comesOfLackOfRoom recognises the failures that SQLite does not put down to a full disk: it cannot
// create or sync a file, or another process has the database open read-only.
func comesOfLackOfRoom(name string, err error) bool {
	code := primary(codeOf(err))
	if code != codes.SQLITE_CANTOPEN && code != codes.SQLITE_IOERR && code != codes.SQLITE_BUSY {
		return false
	}
	free, err := disk.OS{}.Free(filepath.Dir(name))
	return err == nil && free < leastRoom
}
