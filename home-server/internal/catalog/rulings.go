package catalog

import (
	"database/sql"
	"errors"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

const rulingColumns = `SELECT role, name, epoch, serial, revoked, down, signature FROM members WHERE `

func rulingFields(r *protocol.Ruling) []any {
	return []any{&r.Role, &r.Name, &r.Epoch, &r.Serial, &r.Revoked, &r.Down, database.Into(r.Signature[:])}
}

// ruling is zero for a name that has never joined.
func ruling(q database.Querier, role protocol.Role, name protocol.Name) (r protocol.Ruling, err error) {
	if err = q.QueryRow(rulingColumns+`role = ? AND name = ?`, role, name).Scan(rulingFields(&r)...); errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return r, err
}

func checkCurrent(q database.Querier, grant protocol.Grant) error {
	r, err := ruling(q, grant.Role, grant.Name)
	if err != nil {
		return err
	}
	return r.Bars(grant.Epoch)
}

// load puts rulings into the book. Home signs them, and a mirror has kept their signatures.
func (c *Catalog) load(condition string, args ...any) error {
	all, err := database.All(c.db, rulingFields, rulingColumns+`serial > 0 AND `+condition, args...)
	for i := 0; i < len(all) && !c.IsMirror(); i++ {
		all[i] = all[i].Signed(c.Identity)
	}
	c.Rulings.Take(all)
	return err
}

// reread takes in how a name now stands.
func (c *Catalog) reread(name protocol.Name) error {
	return c.load(`role IN ('site', 'neighbor', 'mirror') AND name = ?`, name)
}

// ruled follows a change to a name's epoch or ruling.
//
// On a mirror, the versions of a barred epoch that home has not sealed are void: their device may have
// been in other hands. They give way to whatever else is offered for their paths. Their withdrawals stay.
func (c *Catalog) ruled(tx *sql.Tx, role protocol.Role, name protocol.Name) error {
	if !c.IsMirror() || role != protocol.RoleSite {
		return c.tell(tx, notice{Ruled: name})
	}
	const void = `(SELECT id FROM entries e JOIN members m ON role = 'site' AND name = site
		WHERE site = ?1 AND seal IS NULL AND (e.epoch < m.epoch OR e.epoch = m.epoch AND revoked))`
	_, err := tx.Exec(`UPDATE resources SET hidden = TRUE WHERE site = ?1 AND latest IN `+void+`;
		UPDATE resources SET served = NULL WHERE site = ?1 AND served IN `+void, name)
	return err
}

// voids reports whether a ruling leaves nothing of what an epoch says without home's seal.
func voids(r protocol.Ruling, epoch protocol.Epoch) bool {
	r.Down = false
	return r.Bars(epoch) != nil
}

// Adopt takes the rulings that a peer holds, and returns those that were news. To home, those
// are the ones that it has made and lost, as in a restore from backup.
func (c *Catalog) Adopt(rulings []protocol.Ruling) (news []protocol.Ruling, err error) {
	if len(rulings) > protocol.MaxEntries {
		return nil, protocol.Errorf(protocol.CodeTooLarge, "a RULINGS holds at most %d", protocol.MaxEntries)
	}
	for _, r := range rulings {
		if !c.Rulings.Lacks(r) {
			continue
		}
		err := c.write(r.Name, func(tx *sql.Tx) error {
			_, err := tx.Exec(`INSERT INTO members AS m (role, name, epoch, serial, revoked, down, signature) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
				ON CONFLICT (role, name) DO UPDATE SET epoch = ?3, serial = ?4, revoked = ?5 OR m.revoked AND m.epoch = ?3, down = ?6, signature = ?7
					WHERE (m.epoch, m.serial) <= (?3, ?4);
				INSERT INTO revoked_keys SELECT key FROM grants WHERE role = ?1 AND name = ?2 AND epoch = ?3 AND ?5 ON CONFLICT DO NOTHING`,
				r.Role, r.Name, r.Epoch, r.Serial, r.Revoked, r.Down, r.Signature[:])
			return errors.Join(err, c.ruled(tx, r.Role, r.Name))
		})
		if err != nil {
			return news, err
		}
		news = append(news, c.Rulings.Take([]protocol.Ruling{r})...)
		if err := c.heed(notice{Ruled: r.Name}); err != nil {
			return news, err
		}
	}
	return news, nil
}
