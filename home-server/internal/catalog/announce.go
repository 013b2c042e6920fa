package catalog

import (
	"database/sql"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// Announced returns the highest counter that the holder of grant has announced.
func (c *Catalog) Announced(grant protocol.Grant) (int64, error) { return announced(c.db, grant) }

func announced(q database.Querier, g protocol.Grant) (counter int64, err error) {
	err = q.QueryRow(`SELECT announced FROM grants WHERE role = ? AND name = ? AND epoch = ?`, g.Role, g.Name, g.Epoch).Scan(&counter)
	return counter, err
}

// Announce verifies and records the entries that are new, all or none. Deletions,
// and versions whose content the site already has, take effect at once. It
// returns the highest counter announced.
func (c *Catalog) Announce(grant protocol.Grant, a *protocol.Announce) (counter int64, err error) {
	proofs, err := a.Proofs(grant)
	if err != nil {
		return 0, err
	}
	err = c.publish(func(tx *sql.Tx, changed func(key)) error {
		if err := checkCurrent(tx, grant); err != nil {
			return err
		}
		if counter, err = announced(tx, grant); err != nil {
			return err
		}
		for i, entry := range a.Entries {
			if entry.Version.Counter <= counter {
				continue
			}
			if err := addEntry(tx, grant.Site(), entry, proofs[i]); err != nil {
				return err
			}
			changed(key{grant.Site(), entry.Path})
			counter = entry.Version.Counter
		}
		_, err := tx.Exec(`UPDATE grants SET announced = ? WHERE role = ? AND name = ? AND epoch = ?`, counter, grant.Role, grant.Name, grant.Epoch)
		return err
	})
	return counter, err
}

func addEntry(tx *sql.Tx, site protocol.Site, e protocol.Entry, proof protocol.Proof) error {
	var content sql.NullInt64
	ready := e.Deleted
	if !e.Deleted {
		err := tx.QueryRow(`INSERT INTO contents (site, digest, size, verified) VALUES (?1, ?2, ?3, ?3 = 0)
			ON CONFLICT DO UPDATE SET size = size RETURNING id, verified`, site, e.Digest[:], e.Size).Scan(&content, &ready)
		if err != nil {
			return err
		}
	}
	siblings := []byte{}
	for _, sibling := range proof.Siblings {
		siblings = append(siblings, sibling[:]...)
	}
	var id int64
	err := tx.QueryRow(`INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
		site, e.Version.Epoch, e.Version.Counter, e.Path, content, e.Private, proof.Index, siblings, proof.Signature[:]).Scan(&id)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO resources (counted, site, path, latest, updates) VALUES (?1, ?2, ?3, ?4, 1)
		ON CONFLICT DO UPDATE SET latest = ?4, accesses = accesses * `+decay+`, updates = updates * `+decay+` + 1, counted = ?1`,
		time.Now().Unix(), site, e.Path, id)
	if err != nil || !ready {
		return err
	}
	return serve(tx, key{site, e.Path}, id)
}

// serve switches the readers of a path to an entry, unless they have a later one.
func serve(tx *sql.Tx, k key, entry int64) error {
	_, err := tx.Exec(`UPDATE resources
		SET served = ?1, tied = switched >= ?2, switched = max(switched, ?2), wanted = wanted AND latest != ?1
		WHERE site = ?3 AND path = ?4 AND (served IS NULL OR
			(SELECT epoch, counter FROM entries WHERE id = served) < (SELECT epoch, counter FROM entries WHERE id = ?1))`,
		entry, time.Now().Unix(), k.site, k.path)
	return err
}
