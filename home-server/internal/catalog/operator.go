package catalog

import (
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// quotaOf is a member's quota, or else that of the last server to start.
const quotaOf = `coalesce(quota, (SELECT CAST(text_of(value) AS BIGINT) FROM settings WHERE name = 'quota'), 0)`

// nextSerial borrows from the clock, so that a ruling made after a restore outranks those that were lost.
const nextSerial = `serial = greatest(serial + 1, ?1)`

// Member is a site, a neighbor or a mirror as its operator sees it.
type Member struct {
	Role    protocol.Role `json:"role"`
	Name    protocol.Name `json:"name"`
	Key     protocol.Key  `json:"key"`
	Online  bool          `json:"online"`
	Revoked bool          `json:"revoked"`
	Down    bool          `json:"down"`
	Held    bool          `json:"held"`
	// Camera says that the site's device is a phone with a link.
	Camera bool `json:"camera"`
	// Trusted says that a mirror may have private files.
	Trusted bool `json:"trusted"`
	// Faults counts those that its agent last told of.
	Faults int64 `json:"faults"`
	// Seen is when a session last began or ended, in seconds since 1970.
	Seen  int64 `json:"seen"`
	Files int64 `json:"files"`
	Used  int64 `json:"used"`
	Quota int64 `json:"quota"`
}

// Members returns all that have joined, the sites first.
func (c *Catalog) Members() ([]Member, error) {
	return database.All(c.db, func(m *Member) []any {
		return []any{&m.Role, &m.Name, database.Into(m.Key[:]), &m.Online, &m.Revoked, &m.Down, &m.Held, &m.Seen, &m.Files, &m.Used, &m.Quota, &m.Camera, &m.Faults, &m.Trusted}
	}, `SELECT role, name, key, online > 0, revoked, down, held, seen, files, used, CASE WHEN role = 'site' THEN `+quotaOf+` ELSE 0 END,
		camera IS NOT NULL, faults, coalesce(trusted, FALSE)
		FROM members LEFT JOIN grants USING (role, name, epoch) ORDER BY role DESC, name`)
}

// changeSite runs an update in which ?1 is the time, ?2 the site and ?3 the value.
func (c *Catalog) changeSite(site protocol.Site, act, detail, set string, value any) error {
	return c.write(protocol.Name(site), func(tx *sql.Tx) error {
		result, err := tx.Exec(`UPDATE members SET `+set+` WHERE role = 'site' AND name = ?2`, time.Now().Unix(), site, value)
		if err != nil {
			return err
		}
		if changed, err := result.RowsAffected(); err != nil || changed == 0 {
			return errors.Join(err, fmt.Errorf("no site has joined as %s: `home-server list` names them", site))
		}
		return c.note(tx, act, protocol.Name(site), detail)
	})
}

// SetQuota bounds a site's bytes. 0 is no bound, and nil the server's default.
func (c *Catalog) SetQuota(site protocol.Site, bytes *int64, worded string) error {
	return c.changeSite(site, "quota set", worded, `quota = ?3`, bytes)
}

// TakeDown stops serving a site and bars its agent, or undoes that. Undoing it for a
// site that is not down ends its hold.
func (c *Catalog) TakeDown(site protocol.Site, down bool) error {
	act := "put back"
	if down {
		act = "taken down"
	}
	return c.changeSite(site, act, "", nextSerial+`, down = ?3, held = held AND (?3 OR down)`, down)
}

// Revoke voids the key that holds a name and the name's unused invites, and returns
// how many of each there were.
func (c *Catalog) Revoke(role protocol.Role, name protocol.Name) (keys, invites int64, err error) {
	err = c.write(name, func(tx *sql.Tx) error {
		err := tx.QueryRow(`SELECT (SELECT count(*) FROM members WHERE role = ?1 AND name = ?2),
			(SELECT count(*) FROM invites WHERE role = ?1 AND name = ?2 AND epoch IS NULL)`, role, name).Scan(&keys, &invites)
		if err != nil || keys+invites == 0 {
			return err
		}
		_, err = tx.Exec(`UPDATE members SET `+nextSerial+`, revoked = TRUE WHERE role = ?2 AND name = ?3;
			INSERT INTO revoked_keys SELECT key FROM grants JOIN members USING (role, name, epoch) WHERE role = ?2 AND name = ?3 ON CONFLICT DO NOTHING;
			DELETE FROM invites WHERE role = ?2 AND name = ?3 AND epoch IS NULL`, time.Now().Unix(), role, name)
		return errors.Join(err, c.note(tx, "revoked", name, string(role)))
	})
	return keys, invites, err
}
