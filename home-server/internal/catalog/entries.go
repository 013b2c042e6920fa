package catalog

import (
	"database/sql"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// addEntry reports whether the entry could be served at once.
func addEntry(tx *sql.Tx, site protocol.Site, o protocol.Offer) (id int64, ready bool, err error) {
	var content sql.NullInt64
	if ready = o.Deleted; !ready {
		err := tx.QueryRow(`INSERT INTO contents (site, digest, size, verified) VALUES (?1, ?2, ?3, ?3 = 0)
			ON CONFLICT (site, digest, size) DO UPDATE SET size = ?3 RETURNING id, verified`, site, o.Digest[:], o.Size).Scan(&content, &ready)
		if err != nil {
			return 0, false, err
		}
	}
	siblings := []byte{}
	for _, sibling := range o.Proof.Siblings {
		siblings = append(siblings, sibling[:]...)
	}
	var seal []byte
	if o.Seal != (protocol.Signature{}) {
		seal = o.Seal[:]
	}
	var mirrored int64
	if o.Mirrored {
		mirrored = time.Now().Unix()
	}
	err = tx.QueryRow(`INSERT INTO entries (site, epoch, counter, path, content, private, leaf, siblings, signature, on_demand, seal, mirrored, unlocated)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
		site, o.Version.Epoch, o.Version.Counter, o.Path, content, o.Private, o.Proof.Index, siblings, o.Proof.Signature[:], o.OnDemand, seal, mirrored, o.Unlocated).Scan(&id)
	return id, ready, err
}

// exposes reports whether an offer shows that its path's name is no secret.
func exposes(o protocol.Offer) bool { return o.Exposed || !o.Private && !o.Deleted }

// addLatest records an entry that is later than all of its path.
func addLatest(tx *sql.Tx, folders folders, k key, o protocol.Offer) error {
	accesses, err := folders.estimate(k)
	if err != nil {
		return err
	}
	folders.count(k, 0, 1)
	id, ready, err := addEntry(tx, k.site, o)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`UPDATE entries SET retired = ?1 WHERE id = (SELECT latest FROM resources WHERE site = ?2 AND path = ?3);
		INSERT INTO resources AS r (counted, site, path, latest, accesses, updates, exposed) VALUES (?1, ?2, ?3, ?4, ?5, 1, ?6)
		ON CONFLICT (site, path) DO UPDATE SET latest = ?4, hidden = FALSE, exposed = r.exposed OR ?6,
			accesses = `+accessesNow+`, updates = `+updatesNow+` + 1, counted = ?1`,
		time.Now().Unix(), k.site, k.path, id, accesses, exposes(o))
	if err != nil || !ready {
		return err
	}
	return serve(tx, k, id)
}

// serve switches the readers of a path to an entry, unless they have a later one,
// and retires the earlier ones. What they got until now is kept, if it differs.
func serve(tx *sql.Tx, k key, entry int64) error {
	const earlier = `(epoch, counter) < (SELECT epoch, counter FROM entries WHERE id = ?1)`
	_, err := tx.Exec(`
		UPDATE entries SET replaced = ?2 WHERE id = (SELECT served FROM resources WHERE site = ?3 AND path = ?4) AND `+earlier+`
			AND content != (SELECT coalesce(content, 0) FROM entries WHERE id = ?1);
		UPDATE entries INDEXED BY entries_by_path SET retired = ?2 WHERE site = ?3 AND path = ?4 AND `+earlier+`
			AND (retired IS NULL AND replaced IS NULL OR id = (SELECT served FROM resources WHERE site = ?3 AND path = ?4));
		UPDATE resources SET served = ?1, tied = switched >= ?2, switched = greatest(switched, ?2), wanted = FALSE
		WHERE site = ?3 AND path = ?4 AND (served IS NULL OR EXISTS (SELECT 1 FROM entries WHERE id = served AND `+earlier+`))`,
		entry, time.Now().Unix(), k.site, k.path)
	return err
}

// dropEntry also drops its content, unless another entry has that.
func dropEntry(tx *sql.Tx, id, content int64) error {
	const unused = ` = ?2 AND NOT EXISTS (SELECT 1 FROM entries WHERE content = ?2)`
	_, err := tx.Exec(`DELETE FROM entries WHERE id = ?1; DELETE FROM extents WHERE content`+unused+
		`; DELETE FROM previews WHERE content`+unused+`; DELETE FROM contents WHERE id`+unused, id, content)
	return err
}
