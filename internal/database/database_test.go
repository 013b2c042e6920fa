package database

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const notes = `CREATE TABLE notes (text BLOB)`

func openForTest(t *testing.T, name string, migrations ...string) *DB {
	t.Helper()
	db, err := Open(name, migrations...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func execute(db *DB, query string) error {
	return db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(query)
		return err
	})
}

func TestCommitsAskTheDriveToFlush(t *testing.T) {
	db := openForTest(t, filepath.Join(t.TempDir(), "a.db"), notes)
	for _, pragma := range []string{"fullfsync", "checkpoint_fullfsync"} {
		var on bool
		if err := db.writer.QueryRow("PRAGMA " + pragma).Scan(&on); err != nil || !on {
			t.Errorf("%s is %v, %v", pragma, on, err)
		}
	}
}

func TestAFullDatabaseIsRecognisedAndNamed(t *testing.T) {
	name := filepath.Join(t.TempDir(), "a.db")
	db := openForTest(t, name, notes)
	err := execute(db, `PRAGMA max_page_count = 3; INSERT INTO notes VALUES (zeroblob(100000))`)
	if !IsFull(err) || IsDamaged(err) || !strings.Contains(err.Error(), name) {
		t.Errorf("got %v", err)
	}
}

func TestADamagedFileIsRecognisedAndNamed(t *testing.T) {
	for damage, apply := range map[string]func(name string) error{
		"cut short":   func(name string) error { return os.Truncate(name, 5000) },
		"overwritten": func(name string) error { return os.WriteFile(name, []byte(strings.Repeat("text", 2000)), 0o600) },
	} {
		name := filepath.Join(t.TempDir(), "a.db")
		db := openForTest(t, name, notes, `INSERT INTO notes VALUES (zeroblob(100000))`)
		if err := errors.Join(db.Close(), apply(name)); err != nil {
			t.Fatal(err)
		}
		_, err := Open(name, notes, "SELECT 1")
		if !IsDamaged(err) || IsFull(err) || !strings.Contains(err.Error(), name+" is damaged") {
			t.Errorf("%s: got %v", damage, err)
		}
	}
}

func TestOpenWithoutMigrationsToApplyDoesNotWaitForAWriter(t *testing.T) {
	name := filepath.Join(t.TempDir(), "a.db")
	err := openForTest(t, name, notes).Write(func(*sql.Tx) error {
		openForTest(t, name, notes)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheErrorOfAChangeIsReturnedAsItIs(t *testing.T) {
	refusal := errors.New("a refusal")
	err := openForTest(t, filepath.Join(t.TempDir(), "a.db"), notes).Write(func(*sql.Tx) error { return refusal })
	if err == nil || err.Error() != refusal.Error() {
		t.Errorf("got %v", err)
	}
}
