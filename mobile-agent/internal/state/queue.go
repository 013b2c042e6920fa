package state

import (
	"database/sql"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// In Owe, Settled stands for a version that the server has, Dormant for one that waits for a
// reader, and Lost for one that home lacks and the folder no longer has.
const Settled, Dormant, Lost = -1, -2, -3

// Owe records how many bytes a server lacks of some versions, by counter.
func (s *State) Owe(to Server, owed map[int64]int64) error {
	if len(owed) == 0 {
		return nil
	}
	return s.db.Write(func(tx *sql.Tx) error { return owe(tx, to, owed) })
}

// OweOnly is Owe for all there is: the server has the other versions up to announced,
// and none after it. It returns how many of the latter home had once acknowledged.
func (s *State) OweOnly(to Server, owed map[int64]int64, announced int64) (forgotten int64, err error) {
	err = s.db.Write(func(tx *sql.Tx) error {
		if err := tx.QueryRow(`SELECT count(*) FROM files WHERE counter > ? AND owed IS NULL AND NOT mirrored`, announced).Scan(&forgotten); err != nil {
			return err
		}
		_, err := tx.Exec(`UPDATE files SET owed = NULL, mirrored = mirrored OR ?2 WHERE owed IS NOT NULL AND counter <= ?1 AND `+takes+`;
			UPDATE files SET dormant = FALSE WHERE dormant AND `+takes+`;
			UPDATE files SET lost = FALSE WHERE lost AND NOT ?2;
			UPDATE files SET owed = size, at_home = at_home AND ?2 WHERE counter > ?1 AND owed IS NULL AND `+takes, announced, to.Mirror, to.Public)
		if err != nil {
			return err
		}
		if err := owe(tx, to, owed); err != nil {
			return err
		}
		_, err = tx.Exec(`UPDATE files SET delivered = TRUE, at_home = NOT mirrored WHERE NOT delivered AND owed IS NULL AND NOT dormant`)
		return err
	})
	return forgotten, err
}

func owe(tx *sql.Tx, to Server, owed map[int64]int64) error {
	for counter, bytes := range owed {
		// Home does not ask for what a mirror is about to bring, so its silence on that proves nothing yet.
		_, err := tx.Exec(`UPDATE files SET owed = iif(?1 < 0, NULL, ?1), dormant = ?1 = ?2, mirrored = iif(?4, ?1 = ?5, mirrored),
			delivered = delivered OR ?1 = ?5, at_home = iif(?4, at_home, ?1 = ?5 AND NOT mirrored), lost = iif(?4, lost, ?1 = ?6) WHERE counter = ?3`,
			bytes, Dormant, counter, to.Mirror, Settled, Lost)
		if err != nil {
			return err
		}
	}
	_, err := tx.Exec(`UPDATE settings SET heard = ?1 WHERE abs(heard - ?1) >= 60`, time.Now().Unix())
	return err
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
