package state

import (
	"database/sql"

	"github.com/fieldcast/fieldcast/internal/database"
)

// Spending is bytes on the wire.
type Spending struct {
	// Total includes all the others. Live went to and from neighbors, Feeds is the part of it
	// that was not video, and Pulled went because readers asked.
	Total, Live, Feeds, Pulled int64
	// These are what each class of traffic has taken from its reserve.
	FeedsReserve, ChangesReserve, UrgentReserve int64
}

// Plus returns the sum.
func (s Spending) Plus(o Spending) Spending {
	s.Total += o.Total
	s.Live += o.Live
	s.Feeds += o.Feeds
	s.Pulled += o.Pulled
	s.FeedsReserve += o.FeedsReserve
	s.ChangesReserve += o.ChangesReserve
	s.UrgentReserve += o.UrgentReserve
	return s
}

const spendingColumns = `day, total, live, feeds, pulled, feeds_reserve, changes_reserve, urgent_reserve`

// Spendings returns what was spent on each day, written as 2006-01-02.
func (s *State) Spendings() (map[string]Spending, error) {
	type row struct {
		day string
		Spending
	}
	rows, err := database.All(s.db, func(r *row) []any {
		return []any{&r.day, &r.Total, &r.Live, &r.Feeds, &r.Pulled, &r.FeedsReserve, &r.ChangesReserve, &r.UrgentReserve}
	}, `SELECT `+spendingColumns+` FROM spending`)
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
			_, err := tx.Exec(`REPLACE INTO spending (`+spendingColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
				day, spent.Total, spent.Live, spent.Feeds, spent.Pulled, spent.FeedsReserve, spent.ChangesReserve, spent.UrgentReserve)
			if err != nil {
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
