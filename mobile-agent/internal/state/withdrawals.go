package state

import "database/sql"

// Withdrawals counts what has been taken from readers, and says how much of that home knows.
type Withdrawals struct {
	// A trigger counts how often a file was deleted, and how often a public one was made private.
	Deleted, Hidden int64
	Heard           Heard
}

// Made is the number of all withdrawals of files so far.
func (w Withdrawals) Made() int64 { return w.Deleted + w.Hidden }

// Heard is what home has been told.
type Heard struct {
	// Withdrawals is how many of them it has acknowledged.
	Withdrawals int64
	// Positions and Listed say that it may believe positions to be public, and the site to be listed.
	Positions, Listed bool
	// ChangesWait is the time until which it knows that changes wait, in seconds since 1970, or 0.
	ChangesWait int64
}

// Withdrawals returns them as they stand.
func (s *State) Withdrawals() (w Withdrawals, err error) {
	err = s.db.QueryRow(`SELECT deleted, hidden, heard, positions, listed, changes_wait FROM withdrawals`).
		Scan(&w.Deleted, &w.Hidden, &w.Heard.Withdrawals, &w.Heard.Positions, &w.Heard.Listed, &w.Heard.ChangesWait)
	return w, err
}

// SetHeard records what home has been told.
func (s *State) SetHeard(h Heard) error {
	return s.db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE withdrawals SET heard = ?, positions = ?, listed = ?, changes_wait = ?`, h.Withdrawals, h.Positions, h.Listed, h.ChangesWait)
		return err
	})
}

// Lacking returns, in order, the files with counters above after whose latest version home lacks.
func (s *State) Lacking(after int64) ([]File, error) {
	return s.files(`counter > ? AND NOT deleted AND (owed IS NOT NULL OR dormant) ORDER BY counter`, after)
}
