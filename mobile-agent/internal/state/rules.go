package state

import "database/sql"

// Rules are what the state remembers of the folder's rules.
type Rules struct {
	// Known says that rules have been read. Text is the last that a person wrote, which may be empty.
	Known bool
	Text  []byte
	// Lost says what has become of their file, if it is gone or empty.
	Lost string
	// File is what --rules has named, or "".
	File string
}

// Rules returns what is remembered.
func (s *State) Rules() (r Rules, err error) {
	err = s.db.QueryRow(`SELECT rules IS NOT NULL, rules, rules_lost, rules_file FROM settings`).Scan(&r.Known, &r.Text, &r.Lost, &r.File)
	return r, err
}

// SetRules remembers rules. It forgets the secrets and ends the holds of the origins that they have made public.
func (s *State) SetRules(r Rules, released []string) error {
	return s.db.Write(func(tx *sql.Tx) error {
		for _, origin := range released {
			if _, err := tx.Exec(`DELETE FROM secrets WHERE origin = ?`, origin); err != nil {
				return err
			}
		}
		if len(released) > 0 {
			_, err := tx.Exec(`UPDATE files SET hold = '', origin = '' WHERE hold != '' AND origin IN (SELECT value FROM json_each(?))`, jsonList(released))
			if err != nil {
				return err
			}
		}
		_, err := tx.Exec(`UPDATE settings SET rules = coalesce(?, zeroblob(0)), rules_lost = ?, rules_file = ?`, r.Text, r.Lost, r.File)
		return err
	})
}

// oldCopy stands in place of an epoch once a server has shown that the state is an old copy, or was lost.
const oldCopy = -1

// Comparison says why home's files have to be compared with those of the state, before anything is announced.
type Comparison struct {
	// NewEpoch says that an earlier device may have kept files private. OldCopy says that this one may have.
	NewEpoch, OldCopy bool
}

// Comparison returns the zero value if none is due.
func (s *State) Comparison() (c Comparison, err error) {
	err = s.db.QueryRow(`SELECT compared != ?, compared = ? FROM settings`, s.epoch, oldCopy).Scan(&c.NewEpoch, &c.OldCopy)
	return c, err
}

// Compared records that the comparison is done.
func (s *State) Compared() error {
	return s.db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE settings SET compared = ?`, s.epoch)
		return err
	})
}
