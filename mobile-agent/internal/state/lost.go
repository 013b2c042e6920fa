package state

import (
	"database/sql"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// LostPaths returns, in order, the kept files that home lacks although a server once acknowledged them.
func (s *State) LostPaths() ([]protocol.Path, error) {
	return database.All(s.db, func(p *protocol.Path) []any { return []any{p} }, `SELECT path FROM files WHERE lost ORDER BY path`)
}

// HomeHasCaughtUp records that home has what mirrors have acknowledged, up to a counter, unless it has said that it lacks that.
func (s *State) HomeHasCaughtUp(announced int64) error {
	const arrived = `delivered AND NOT at_home AND owed IS NULL AND NOT (dormant OR lost) AND counter <= ?`
	var news bool
	if err := s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM files WHERE `+arrived+`)`, announced).Scan(&news); err != nil || !news {
		return err
	}
	return s.db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE files SET at_home = TRUE WHERE `+arrived, announced)
		return err
	})
}
