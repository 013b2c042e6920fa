package catalog

import (
	"database/sql"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// owedEntries selects the entries o that a mirror has acknowledged to an agent, and that home is not known to have.
// The agent may have let go of them, so the mirror never erases them.
const owedEntries = ` FROM entries o INDEXED BY entries_owed CROSS JOIN resources owing USING (site, path) JOIN contents bytes ON bytes.id = o.content
	WHERE o.owed AND bytes.verified AND o.id IN (owing.latest, owing.served) `

// markOwed notes the versions whose bytes a mirror may acknowledge to the agent.
func (c *Catalog) markOwed(tx *sql.Tx, site protocol.Site, entries []protocol.Entry) error {
	for _, e := range entries {
		if e.Deleted || e.Private && !c.Trusted() {
			continue
		}
		_, err := tx.Exec(`UPDATE entries SET owed = TRUE WHERE site = ? AND epoch = ? AND counter = ?`, site, e.Version.Epoch, e.Version.Counter)
		if err != nil {
			return err
		}
	}
	return nil
}

// OwedCounts returns, for each site with any, how many files this mirror has that home may lack.
func (c *Catalog) OwedCounts() (map[protocol.Site]int, error) {
	if !c.IsMirror() {
		return nil, nil
	}
	return owedCounts(c.db)
}

func owedCounts(q database.Querier) (map[protocol.Site]int, error) {
	type count struct {
		site  protocol.Site
		files int
	}
	rows, err := database.All(q, func(n *count) []any { return []any{&n.site, &n.files} }, `SELECT o.site, count(*)`+owedEntries+`GROUP BY o.site`)
	counts := map[protocol.Site]int{}
	for _, n := range rows {
		counts[n.site] = n.files
	}
	return counts, err
}

// OwedFile is a version that this mirror has, and home may lack.
type OwedFile struct {
	Path    protocol.Path
	Version protocol.Version
	// Withheld says that it is not public, so that only a trusted link offers it.
	Withheld bool
}

// Owed returns, in order, up to limit of a site's after a version.
func (c *Catalog) Owed(site protocol.Site, after protocol.Version, limit int) ([]OwedFile, error) {
	return database.All(c.db, func(f *OwedFile) []any { return []any{&f.Path, &f.Version.Epoch, &f.Version.Counter, &f.Withheld} },
		`SELECT o.path, o.epoch, o.counter, o.private OR owing.hidden OR (SELECT private FROM entries WHERE id = owing.latest)`+owedEntries+
			`AND o.site = ? AND (o.epoch, o.counter) > (?, ?) ORDER BY o.epoch, o.counter LIMIT ?`, site, after.Epoch, after.Counter, limit)
}

// Safe returns those of the versions for which home needs no mirror: it has their bytes or a later
// version's, or it will never take them since their device is barred.
func (c *Catalog) Safe(site protocol.Site, versions []protocol.Version) (safe []protocol.Version, err error) {
	r, err := ruling(c.db, protocol.RoleSite, protocol.Name(site))
	if err != nil {
		return nil, err
	}
	for _, v := range versions {
		upload, err := c.Upload(site, v)
		unknown := protocol.CodeOf(err) == protocol.CodeNotFound
		if err != nil && !unknown {
			return nil, err
		}
		if upload.Done || unknown && voids(r, v.Epoch) {
			safe = append(safe, v)
		}
	}
	return safe, nil
}

// Settle records home's word that it does not need some versions from this mirror.
func (c *Catalog) Settle(site protocol.Site, versions []protocol.Version) error {
	return c.publish(site, func(tx *sql.Tx, _ func(key)) error {
		for _, v := range versions {
			_, err := tx.Exec(`UPDATE entries SET owed = FALSE WHERE site = ? AND epoch = ? AND counter = ?`, site, v.Epoch, v.Counter)
			if err != nil {
				return err
			}
		}
		return nil
	})
}
