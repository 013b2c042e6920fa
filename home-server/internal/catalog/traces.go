package catalog

import (
	"database/sql"
)

// RemoveTraces clears SQLite's free space and its journal of what Erase has dropped. It reports whether
// that is done. It waits for the collector, since the catalog names each piece by its digest until that is freed.
func (c *Catalog) RemoveTraces() (done bool, err error) {
	var bytes, names, loose bool
	err = c.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM settings WHERE name = ?), EXISTS (SELECT 1 FROM settings WHERE name = ?),
		EXISTS (SELECT 1 FROM loose)`, erasedBytes, erasedNames).Scan(&bytes, &names, &loose)
	if err != nil || !bytes && !names {
		return err == nil, err
	}
	if loose {
		return false, nil
	}
	// A mirror has SQLite overwrite what it deletes. That misses the copies of keys in pages that are
	// still in use, and what an earlier release has deleted.
	if names {
		if _, err := c.db.Exec(`VACUUM`); err != nil {
			return false, err
		}
	}
	var busy bool
	err = c.db.QueryRow(`PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, new(int64), new(int64))
	if err != nil || busy {
		return false, err
	}
	err = c.db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`DELETE FROM settings WHERE name IN (?, ?)`, erasedBytes, erasedNames)
		return err
	})
	return err == nil, err
}

// forgetNames drops the names that a mirror has outside its resources, for each site that it no longer
// carries and, unless it is trusted, for the others.
func forgetNames(tx *sql.Tx, trusted bool) error {
	const sites = `(SELECT name FROM members WHERE role = 'site' AND (held OR NOT ?1))`
	_, err := tx.Exec(`UPDATE members SET condition = NULL, faults = 0, heard = 0 WHERE role = 'site' AND name IN `+sites+`;
		DELETE FROM links WHERE site IN `+sites+`;
		DELETE FROM withdrawals AS w WHERE site IN `+sites+` AND NOT EXISTS (SELECT 1 FROM resources WHERE site = w.site AND path = w.path)
			AND (NOT exposed OR evidence >= 3 AND (SELECT held FROM members WHERE role = 'site' AND name = w.site))`, trusted)
	return err
}
