package state

import (
	"database/sql"

	"github.com/fieldcast/fieldcast/internal/database"
)

// Spending is bytes on the wire, of which Live, and bytes of files that readers asked for.
type Spending struct{ Total, Live, Pulled int64 }

// Plus returns the sum.
func (s Spending) Plus(o Spending) Spending {
	return Spending{s.Total + o.Total, s.Live + o.Live, s.Pulled + o.Pulled}
}

// Spendings returns what was spent on each day, written as 2006-01-02.
func (s *State) Spendings() (map[string]Spending, error) {
	type row struct {
		day string
		Spending
	}
	rows, err := database.All(s.db, func(r *row) []any { return []any{&r.day, &r.Total, &r.Live, &r.Pulled} }, `SELECT day, total, live, pulled FROM spending`)
	days := map[string]Spending{}
	for _, r := range rows {
		days[r.day] = r.Spending
	}
	return days, err
}

// Spend replaces the counts of some days.
func (s *State) Spend(days map[string]Spending) error {
	return s.db.Write(func(tx *sql.Tx) error {
		for day, spent := range days {
			if _, err := tx.Exec(`REPLACE INTO spending VALUES (?, ?, ?, ?)`, day, spent.Total, spent.Live, spent.Pulled); err != nil {
				return err
			}
		}
		return nil
	})
}

// Limits returns the JSON that SetLimits was last given, or an empty object.
func (s *State) Limits() (limits string, err error) {
	err = s.db.QueryRow(`SELECT limits FROM settings`).Scan(&limits)
	return limits, err
}

// SetLimits records the publisher's limits.
func (s *State) SetLimits(limits string) error {
	return s.db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE settings SET limits = ?`, limits)
		return err
	})
}
