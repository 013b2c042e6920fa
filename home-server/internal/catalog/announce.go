package catalog

import (
	"database/sql"
	"errors"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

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
	err = c.publish(grant.Site(), func(tx *sql.Tx, changed func(key)) error {
		if err := checkCurrent(tx, grant); err != nil {
			return err
		}
		if counter, err = announced(tx, grant); err != nil {
			return err
		}
		before, err := census(tx, grant.Site())
		if err != nil {
			return err
		}
		if before.held && c.IsMirror() {
			return protocol.Errorf(protocol.CodeForbidden, "this mirror no longer carries the site")
		}
		highest, err := highest(tx, grant)
		if err != nil {
			return err
		}
		var paths []protocol.Path
		folders := newFolders(tx)
		for i, entry := range a.Entries {
			if entry.Version.Counter <= counter {
				if err := mirrored(tx, grant.Site(), entry); err != nil {
					return err
				}
				continue
			}
			k := key{grant.Site(), entry.Path}
			offer := protocol.Offer{Entry: entry, Proof: proofs[i]}
			offer.Exposed = entry.Exposed || !c.Trusted()
			if counter = entry.Version.Counter; counter > highest {
				err = addLatest(tx, folders, k, offer)
			} else {
				err = c.merge(tx, folders, k, offer, protocol.Ruling{}, vouched, func(key) {})
			}
			if err != nil {
				return err
			}
			paths = append(paths, k.path)
			changed(k)
		}
		if err := c.applyWithdrawals(tx, grant.Site(), paths); err != nil {
			return err
		}
		if c.IsMirror() {
			if err := c.markOwed(tx, grant.Site(), a.Entries); err != nil {
				return err
			}
		}
		counter = max(counter, min(a.Through, protocol.MaxNumber))
		if err := before.checkGrowth(tx, grant.Site()); err != nil {
			return err
		}
		if before.held && !a.More {
			if err := c.endHold(tx, grant, changed); err != nil {
				return err
			}
		}
		_, err = tx.Exec(`UPDATE grants SET announced = ?1 WHERE role = ?2 AND name = ?3 AND epoch = ?4`,
			counter, grant.Role, grant.Name, grant.Epoch)
		through := protocol.Version{Epoch: grant.Epoch, Counter: counter}
		return errors.Join(err, folders.save(), c.shareTerms(tx, grant.Site(), through, *a, changed), markOutdated(tx, grant.Site(), a.Outdated, changed))
	})
	return counter, err
}

// mirrored takes the word that a mirror has acknowledged an entry since it was announced here.
func mirrored(tx *sql.Tx, site protocol.Site, e protocol.Entry) (err error) {
	if e.Mirrored {
		_, err = tx.Exec(`UPDATE entries SET mirrored = ? WHERE site = ? AND epoch = ? AND counter = ? AND mirrored = 0`,
			time.Now().Unix(), site, e.Version.Epoch, e.Version.Counter)
	}
	return err
}

// highest is above what was announced only if the mesh has brought entries.
func highest(q database.Querier, g protocol.Grant) (counter int64, err error) {
	err = q.QueryRow(`SELECT coalesce(max(counter), 0) FROM entries WHERE site = ? AND epoch = ?`, g.Site(), g.Epoch).Scan(&counter)
	return counter, err
}

// Cursor returns the Announced and Highest of a session's opening STATS and, on a mirror, its Known.
func (c *Catalog) Cursor(grant protocol.Grant) (s protocol.Stats, err error) {
	if s.Announced, err = announced(c.db, grant); err != nil {
		return s, err
	}
	if s.Highest, err = highest(c.db, grant); err != nil || s.Highest <= s.Announced {
		s.Highest = 0
		return s, err
	}
	if c.IsMirror() {
		s.Known, err = database.All(c.db, func(r *protocol.Range) []any { return []any{&r.Start, &r.Length} },
			`SELECT min(counter), count(*) FROM (SELECT counter, counter - row_number() OVER (ORDER BY counter) AS run
				FROM entries e CROSS JOIN resources r USING (site, path) WHERE e.site = ? AND epoch = ? AND counter > ? AND served = e.id) AS numbered
			GROUP BY run ORDER BY 1 LIMIT ?`, grant.Site(), grant.Epoch, s.Announced, mostKnown)
	}
	return s, err
}

// mostKnown keeps a STATS within its limit. What lies beyond is announced again.
const mostKnown = 16_000

// mostPaths bounds a site's files together with its deletions, which are never forgotten.
const mostPaths = 10 * protocol.MaxFiles

type tally struct {
	files, paths int64
	held         bool
}

func census(tx *sql.Tx, site protocol.Site) (t tally, err error) {
	err = tx.QueryRow(`SELECT files, paths, held FROM members WHERE role = 'site' AND name = ?`, site).Scan(&t.files, &t.paths, &t.held)
	return t, err
}

// checkGrowth fails if a site has since grown past a limit. It can always shrink.
func (t tally) checkGrowth(tx *sql.Tx, site protocol.Site) error {
	switch now, err := census(tx, site); {
	case err != nil:
		return err
	case now.files > max(t.files, protocol.MaxFiles):
		return protocol.Errorf(protocol.CodeTooLarge, "a site has at most %d files: take the newest out of the folder", protocol.MaxFiles)
	case now.paths > max(t.paths, mostPaths):
		return protocol.Errorf(protocol.CodeTooLarge, "a site uses at most %d names in its life: go on with a new site", mostPaths)
	}
	return nil
}
