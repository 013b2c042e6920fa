package state

import (
	"database/sql"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

func TestAnUpgradeKeepsTheNamesPrivateThatHaveLinksOrPrivateRecordings(t *testing.T) {
	dir := t.TempDir()
	db, err := database.Open(filepath.Join(dir, "state.db"), schema, schema2)
	if err != nil {
		t.Fatal(err)
	}
	err = db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`
			INSERT INTO links VALUES (x'01', '', 'linked', unixepoch() + 3600), (x'02', '', 'expired', 1), (x'03', 'a.txt', '', unixepoch() + 3600);
			INSERT INTO files (path, name, stamp, size, digest, private, deleted, appended, held)
			SELECT 'recordings/' || column1, '', '', 0, zeroblob(32), 0, 0, 0, 0 FROM (VALUES
				('gate/000001_2026-01-01T00-00-00Z.mp4'), ('gate/000002_2026-01-01T00-01-00Z.private.mp4'),
				('deck/000001_2026-01-01T00-00-00Z.private.mp4'), ('deck/000002_2026-01-01T00-01-00Z.mp4'),
				('No name/000001_2026-01-01T00-00-00Z.private.mp4'))`)
		return err
	})
	if closing := db.Close(); err != nil || closing != nil {
		t.Fatal(err, closing)
	}
	st, err := Open(dir, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	names, err := st.LiveNames()
	var private []protocol.Name
	for _, n := range names {
		if n.Private {
			private = append(private, n.Name)
		}
	}
	if err != nil || !slices.Equal(private, []protocol.Name{"gate", "linked"}) {
		t.Errorf("got %q, %v", private, err)
	}
}
