package catalog

import (
	"database/sql"
	"errors"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// Act is something that one of the operator's commands has done.
type Act struct {
	ID, Time int64
	What     string
	Name     protocol.Name
	Detail   string
}

// ActDamaged says that a site's content has to be sent again.
const ActDamaged = "found damaged"

func (c *Catalog) note(tx *sql.Tx, act string, name protocol.Name, detail string) error {
	_, err := tx.Exec(`INSERT INTO acts (time, act, name, detail) VALUES (?, ?, ?, ?)`, time.Now().Unix(), act, name, detail)
	return errors.Join(err, c.tell(tx, notice{Ruled: name, Damaged: act == ActDamaged}))
}

// Note records an act that changes nothing else.
func (c *Catalog) Note(act, detail string) error {
	return c.db.Write(func(tx *sql.Tx) error { return c.note(tx, act, "", detail) })
}

// FollowActs takes in what commands have written, from processes of their own. It returns
// each act once, to one server.
func (c *Catalog) FollowActs() (taken []Act, err error) {
	acts, err := database.All(c.db, func(a *Act) []any { return []any{&a.ID, &a.Time, &a.What, &a.Name, &a.Detail} },
		`SELECT id, time, act, name, detail FROM acts ORDER BY id`)
	if err != nil || len(acts) == 0 {
		return nil, err
	}
	c.changes.Add(1)
	for i := 0; i < len(acts) && !c.shared; i++ { // A cluster has had their notices.
		if err := c.heed(notice{Ruled: acts[i].Name, Damaged: acts[i].What == ActDamaged}); err != nil {
			return nil, err
		}
	}
	err = c.db.Write(func(tx *sql.Tx) error {
		for _, act := range acts {
			if err := tx.QueryRow(`DELETE FROM acts WHERE id = ? RETURNING id`, act.ID).Scan(&act.ID); err == nil {
				taken = append(taken, act)
			} else if !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	})
	return taken, err
}
