package catalog

import (
	"database/sql"
	"errors"

	"github.com/fieldcast/fieldcast/protocol"
)

// Restored voids what may have been used or revoked since a backup: unused invites, phones' links,
// and private links, which agents send again. With hold, no agent's site is served until endHold or
// ReleaseHold lets it.
func (c *Catalog) Restored(from string, hold bool) error {
	return c.db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`DELETE FROM invites WHERE epoch IS NULL; DELETE FROM links WHERE NOT revoked; DELETE FROM acts;
			UPDATE grants SET camera = 0 WHERE camera IS NOT NULL;
			UPDATE members SET online = 0, held_epoch = CASE WHEN held THEN held_epoch ELSE epoch END,
				held = ?1 AND role = 'site' AND paths > 0`, hold)
		return errors.Join(err, c.note(tx, "restored", "", from))
	})
}

// endHold serves a held site again, now that its agent has announced all that it knows.
//
// The device of the backup's time knows what was withdrawn since. A later device knows only its
// own files, so the site stays held while earlier devices have public ones.
func (c *Catalog) endHold(tx *sql.Tx, grant protocol.Grant, changed func(key)) error {
	changed(key{site: grant.Site()})
	_, err := tx.Exec(`UPDATE members SET held = FALSE WHERE role = 'site' AND name = ?1 AND (held_epoch = ?2 OR NOT EXISTS (
		SELECT 1 FROM entries e CROSS JOIN resources r USING (site, path)
		WHERE e.site = ?1 AND e.epoch < ?2 AND latest = e.id AND content IS NOT NULL AND NOT private AND NOT hidden))`,
		grant.Site(), grant.Epoch)
	return err
}

// ReleaseHold serves a held site as it is, on the operator's word.
func (c *Catalog) ReleaseHold(site protocol.Site) error {
	return c.changeSite(site, "released", "", `held = ?3`, false)
}
