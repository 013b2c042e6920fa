package catalog

import (
	"database/sql"
	"slices"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// Delays is what an agent last said of the changes that it has yet to announce or send.
type Delays struct {
	// Outdated are public paths, in order.
	Outdated []protocol.Path
	// RequestsWait and ChangesWait are as in Terms.
	RequestsWait, ChangesWait int64
}

// Delays returns those of a site.
func (c *Catalog) Delays(site protocol.Site) (d Delays, err error) {
	standing, err := c.Standing(site)
	if err != nil {
		return d, err
	}
	d.RequestsWait = standing.RequestsWait
	d.ChangesWait = standing.ChangesWait
	d.Outdated, err = database.All(c.db, func(p *protocol.Path) []any { return []any{p} },
		`SELECT r.path FROM resources r INDEXED BY outdated JOIN entries l ON l.id = latest
		WHERE r.site = ? AND outdated AND exposed AND NOT (l.private OR hidden) ORDER BY r.path`, site)
	return d, err
}

// TakeDelays records what a site's agent has told another server.
func (c *Catalog) TakeDelays(site protocol.Site, outdated []protocol.Path, waits protocol.Waits) error {
	known, err := c.Delays(site)
	if err != nil {
		return err
	}
	requests := waitEnd(waits.Requests, known.RequestsWait)
	changes := waitEnd(waits.Changes, known.ChangesWait)
	sameWaits := requests == known.RequestsWait && changes == known.ChangesWait
	if sameWaits && slices.Equal(outdated, known.Outdated) {
		return nil
	}
	return c.publish(site, func(tx *sql.Tx, changed func(key)) error {
		if !sameWaits {
			_, err := tx.Exec(`UPDATE members SET requests_wait = ?, changes_wait = ? WHERE role = 'site' AND name = ?`, requests, changes, site)
			if err != nil {
				return err
			}
			changed(key{site: site})
		}
		return markOutdated(tx, site, outdated, changed)
	})
}
