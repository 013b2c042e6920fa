package catalog

import (
	"database/sql"
	"encoding/json"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// evidence says what stands behind a withdrawal. Of two with one version, the higher replaces the lower.
// The values are stored, and the queries name them by number.
type evidence int64

const (
	// unsigned is a HIDE that the agent has not signed. It holds only on the mirror that heard it.
	unsigned evidence = 0
	// signedEntry is a private version or a deletion that home has not sealed.
	signedEntry evidence = 1
	signedHide  evidence = 2
	// sealedByHome is the least that any withdrawal has at home.
	sealedByHome evidence = 3
	// cancelled is a withdrawal that the operator has undone. It stays, so that a repeat of it is no news.
	cancelled evidence = 4
)

func (c *Catalog) evidenceFor(w protocol.Withdrawal) evidence {
	switch {
	case w.Cancelled:
		return cancelled
	case w.Seal != (protocol.Signature{}) || !c.IsMirror():
		return sealedByHome
	case w.Private || w.Deleted:
		return signedEntry
	case w.Proof.Signature != (protocol.Signature{}):
		return signedHide
	}
	return unsigned
}

// unlessLater ends an INSERT into withdrawals w.
const unlessLater = ` ON CONFLICT (site, path) DO UPDATE SET epoch = excluded.epoch, counter = excluded.counter,
	evidence = excluded.evidence, exposed = w.exposed OR excluded.exposed, size = excluded.size, digest = excluded.digest,
	private = excluded.private, deleted = excluded.deleted, leaf = excluded.leaf, siblings = excluded.siblings, signature = excluded.signature
	WHERE (w.epoch, w.counter, w.evidence) < (excluded.epoch, excluded.counter, excluded.evidence)`

// isNewWithdrawal reports whether the catalog has neither the withdrawal, a later one, nor an entry
// that makes it needless. A trusted mirror needs home's withdrawal beside the private version itself,
// to offer it to the mirrors that are not trusted.
func (c *Catalog) isNewWithdrawal(q database.Querier, site protocol.Site, w protocol.Withdrawal) (news bool, err error) {
	standsIn := c.IsMirror() && c.Trusted() && c.evidenceFor(w) == sealedByHome
	err = q.QueryRow(`SELECT NOT EXISTS (SELECT 1 FROM withdrawals WHERE site = ?1 AND path = ?2 AND (epoch, counter, evidence) >= (?3, ?4, ?5))
		AND NOT EXISTS (SELECT 1 FROM resources r JOIN entries l ON l.id = latest WHERE r.site = ?1 AND r.path = ?2 AND (?6 OR seal IS NOT NULL)
			AND ((epoch, counter) > (?3, ?4) OR (epoch, counter) = (?3, ?4) AND NOT (?7 AND private)))`,
		site, w.Path, w.Version.Epoch, w.Version.Counter, c.evidenceFor(w), !c.IsMirror(), standsIn).Scan(&news)
	return news, err
}

// addWithdrawal records a verified withdrawal, and reports whether it was news. It takes effect with applyWithdrawals.
func (c *Catalog) addWithdrawal(tx *sql.Tx, site protocol.Site, w protocol.Withdrawal) (news bool, err error) {
	news, err = c.isNewWithdrawal(tx, site, w)
	if err != nil || !news {
		return false, err
	}
	kind := c.evidenceFor(w)
	if kind >= sealedByHome {
		w.Entry = protocol.Entry{Path: w.Path, Version: w.Version, Exposed: w.Exposed}
		w.Proof = protocol.Proof{Signature: w.Seal}
	}
	siblings := []byte{}
	for _, sibling := range w.Proof.Siblings {
		siblings = append(siblings, sibling[:]...)
	}
	_, err = tx.Exec(`INSERT INTO withdrawals AS w VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`+unlessLater,
		site, w.Path, w.Version.Epoch, w.Version.Counter, kind, w.Exposed,
		w.Size, w.Digest[:], w.Private, w.Deleted, w.Proof.Index, siblings, w.Proof.Signature[:])
	if err != nil || kind != cancelled {
		return true, err
	}
	_, err = tx.Exec(`UPDATE resources SET hidden = FALSE WHERE site = ?1 AND path = ?2
		AND (?3 OR EXISTS (SELECT 1 FROM entries WHERE id = latest AND seal IS NOT NULL))`, site, w.Path, !c.IsMirror())
	return true, err
}

const (
	// latestOfPaths selects the latest entries l of the paths ?2 of site ?1.
	latestOfPaths = ` FROM resources r CROSS JOIN entries l ON l.id = latest LEFT JOIN contents c ON c.id = l.content
		WHERE r.site = ?1 AND r.path IN (SELECT value FROM json_each(?2)) `
	// secretContent holds for an entry l that is private, and whose bytes were not public under its path just before.
	secretContent = `(l.private AND l.content IS NOT NULL AND NOT EXISTS (SELECT 1 FROM entries e INDEXED BY entries_by_path
		WHERE e.site = l.site AND e.path = l.path AND e.content = l.content AND NOT e.private))`
)

// applyWithdrawals brings the withdrawals of some paths and their entries into agreement. Every
// transaction that adds either ends with it.
func (c *Catalog) applyWithdrawals(tx *sql.Tx, site protocol.Site, paths []protocol.Path) error {
	if len(paths) == 0 {
		return nil
	}
	list, err := json.Marshal(paths)
	if err != nil {
		return err
	}
	// Home offers a withdrawal in place of a private version, whose size and digest are no business of a public mirror.
	record := `INSERT INTO withdrawals AS w (site, path, epoch, counter, evidence)
		SELECT r.site, r.path, epoch, counter, 3` + latestOfPaths + `AND exposed AND ` + secretContent
	if c.IsMirror() {
		// An entry without a seal is void once its device is barred. What it has withdrawn must outlast that.
		record = `INSERT INTO withdrawals AS w
			SELECT r.site, r.path, epoch, counter, 1, exposed, coalesce(size, 0), digest, private, content IS NULL, leaf, siblings, signature` +
			latestOfPaths + `AND seal IS NULL AND (private OR content IS NULL)`
	}
	_, err = tx.Exec(record+unlessLater+`;
		DELETE FROM withdrawals AS w WHERE site = ?1 AND path IN (SELECT value FROM json_each(?2)) AND EXISTS (
			SELECT 1 FROM resources r JOIN entries l ON l.id = latest WHERE r.site = w.site AND r.path = w.path AND (?3 OR seal IS NOT NULL)
				AND ((l.epoch, l.counter) > (w.epoch, w.counter)
					OR (l.epoch, l.counter) = (w.epoch, w.counter) AND NOT (?4 AND w.evidence = 3 AND `+secretContent+`)));
		UPDATE resources AS r SET hidden = TRUE WHERE site = ?1 AND path IN (SELECT value FROM json_each(?2)) AND NOT hidden AND EXISTS (
			SELECT 1 FROM withdrawals w JOIN entries l ON l.id = r.latest
			WHERE w.site = r.site AND w.path = r.path AND w.evidence != 4 AND (w.epoch, w.counter) > (l.epoch, l.counter))`,
		site, string(list), !c.IsMirror(), c.Trusted())
	return err
}

// Hide takes paths from readers until a version as late as the one named is announced.
func (c *Catalog) Hide(grant protocol.Grant, m *protocol.Hide) error {
	withdrawals, err := m.Withdrawals(grant)
	if err != nil {
		return err
	}
	site := grant.Site()
	return c.publish(site, func(tx *sql.Tx, changed func(key)) error {
		if err := checkCurrent(tx, grant); err != nil {
			return err
		}
		var paths []protocol.Path
		for _, w := range withdrawals {
			p, err := place(tx, key{site, w.Path}, protocol.Offer{Entry: w.Entry})
			if err != nil {
				return err
			}
			// An agent that does not sign may name paths that a public mirror should not know.
			if p.latest.Counter == 0 && m.Signature == (protocol.Signature{}) {
				continue
			}
			w.Exposed = !c.Trusted()
			if _, err := c.addWithdrawal(tx, site, w); err != nil {
				return err
			}
			paths = append(paths, w.Path)
			changed(key{site, w.Path})
		}
		return c.applyWithdrawals(tx, site, paths)
	})
}
