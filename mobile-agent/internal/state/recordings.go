package state

import (
	"database/sql"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/pages"
)

// lossMemory is how long a stream's lost recordings are told of after the last of them.
const lossMemory = 7 * 24 * time.Hour

// onServer holds for a file whose latest version home or a mirror has acknowledged.
const onServer = `(mirrored OR owed IS NULL AND NOT dormant)`

// ScannedRecordings returns the names of the recordings that a scan has found, and for each whether a server has it.
func (s *State) ScannedRecordings() (map[string]bool, error) {
	type recording struct {
		name string
		sent bool
	}
	all, err := database.All(s.db, func(r *recording) []any { return []any{&r.name, &r.sent} },
		`SELECT path, `+onServer+` FROM files WHERE NOT deleted AND path > ?1 || '/' AND path < ?1 || '0'`, pages.Recordings)
	sent := map[string]bool{}
	for _, r := range all {
		sent[r.name] = r.sent
	}
	return sent, err
}

// Loss counts a stream's recordings that gave way to the disk limit before any server had them.
type Loss struct {
	Stream       string
	Files, Bytes int64
}

// RecordingGaveWay notes that a recording was removed, and reports whether no server had it.
func (s *State) RecordingGaveWay(stream, name string, size int64) (lost bool, err error) {
	now := time.Now()
	err = s.db.Write(func(tx *sql.Tx) error {
		err := tx.QueryRow(`SELECT NOT EXISTS (SELECT 1 FROM files WHERE path = ? AND NOT deleted AND `+onServer+`)`, name).Scan(&lost)
		if err != nil || !lost {
			return err
		}
		if _, err := tx.Exec(`DELETE FROM lost_recordings WHERE latest < ?`, now.Add(-lossMemory).Unix()); err != nil {
			return err
		}
		_, err = tx.Exec(`INSERT INTO lost_recordings VALUES (?1, 1, ?2, ?3)
			ON CONFLICT DO UPDATE SET files = files + 1, bytes = bytes + ?2, latest = ?3`, stream, size, now.Unix())
		return err
	})
	return lost, err
}

// LostRecordings returns the losses of the streams that have had one lately.
func (s *State) LostRecordings() ([]Loss, error) {
	return database.All(s.db, func(l *Loss) []any { return []any{&l.Stream, &l.Files, &l.Bytes} },
		`SELECT stream, files, bytes FROM lost_recordings WHERE latest >= ? ORDER BY stream`, time.Now().Add(-lossMemory).Unix())
}
