package catalog

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// Holding is how a path stands, as far as a peer may know. Two servers with equal holdings have
// nothing to offer each other.
type Holding struct {
	Path protocol.Path
	// Served is zero unless the peer may have it.
	Latest, Served  protocol.Version
	Sealed, Exposed bool
}

// shown selects the resources of site ?1 that a peer may know of, with their latest entries l and the
// served ones s that it may have. ?2 says that it is trusted, and ?3 that this is home. A peer that is not
// trusted is offered a withdrawal without a digest in place of the entries, where there is one.
const shown = ` FROM resources r CROSS JOIN entries l ON l.id = latest JOIN members m ON role = 'site' AND name = r.site
	LEFT JOIN entries s ON s.id = served AND (?2 OR l.id = served AND l.content IS NULL OR NOT (l.private OR s.private OR hidden))
	WHERE r.site = ?1 AND NOT (down OR held) AND (?2 OR exposed AND (l.content IS NULL OR NOT EXISTS (SELECT 1 FROM withdrawals w
			WHERE w.site = r.site AND w.path = r.path AND evidence IN (2, 3) AND (w.epoch, w.counter) >= (l.epoch, l.counter))))
		AND (?3 OR l.seal IS NOT NULL OR l.epoch = m.epoch AND NOT revoked) AND `

// Sites returns those that have, or have had, files.
func (c *Catalog) Sites() ([]protocol.Site, error) {
	return database.All(c.db, func(s *protocol.Site) []any { return []any{s} }, `SELECT name FROM members
		WHERE role = 'site' AND (paths > 0 OR EXISTS (SELECT 1 FROM withdrawals WHERE site = name))`)
}

// visitedAtOnce bounds the rows that a comparison reads in one query.
const visitedAtOnce = 4096

// Holdings visits all of a site's.
func (c *Catalog) Holdings(site protocol.Site, trusted bool, visit func(Holding)) error {
	for after := protocol.Path(""); ; {
		page, err := database.All(c.db, func(h *Holding) []any {
			return []any{&h.Path, &h.Latest.Epoch, &h.Latest.Counter, &h.Served.Epoch, &h.Served.Counter, &h.Sealed, &h.Exposed}
		}, `SELECT r.path, l.epoch, l.counter, coalesce(s.epoch, 0), coalesce(s.counter, 0), ?3 OR l.seal IS NOT NULL, exposed`+shown+
			`r.path > ?4 ORDER BY r.path LIMIT ?5`, site, trusted, !c.IsMirror(), after, visitedAtOnce)
		for _, h := range page {
			visit(h)
			after = h.Path
		}
		if err != nil || len(page) < visitedAtOnce {
			return err
		}
	}
}

// Offers returns the latest and the served versions of some paths and their withdrawals, as far as a peer may know of them.
func (c *Catalog) Offers(site protocol.Site, trusted bool, paths []protocol.Path) (*protocol.IHave, error) {
	list, err := json.Marshal(paths)
	if err != nil {
		return nil, err
	}
	type row struct {
		protocol.Offer
		siblings []byte
		grant    protocol.Grant
		listed   bool
	}
	rows, err := database.All(c.db, func(r *row) []any {
		return []any{&r.Path, &r.Version.Epoch, &r.Version.Counter, &r.Size, database.Into(r.Digest[:]), &r.Private, &r.Deleted, &r.OnDemand, &r.Unlocated,
			&r.Proof.Index, &r.siblings, database.Into(r.Proof.Signature[:]), database.Into(r.Seal[:]), &r.Held, &r.Exposed, &r.listed,
			database.Into(r.grant.Key[:]), database.Into(r.grant.Signature[:])}
	}, `SELECT e.path, e.epoch, e.counter, coalesce(c.size, 0), c.digest, e.private, e.content IS NULL, e.on_demand, e.unlocated,
			e.leaf, e.siblings, e.signature, e.seal, e.id IS NOT DISTINCT FROM given AND e.content IS NOT NULL, exposed, listed, g.key, g.signature
		FROM (SELECT latest, s.id AS given, exposed, listed`+shown+`r.path IN (SELECT value FROM json_each(?4))) AS o
		CROSS JOIN entries e ON e.id IN (latest, given) LEFT JOIN contents c ON c.id = e.content
		JOIN grants g ON g.role = 'site' AND g.name = ?1 AND g.epoch = e.epoch ORDER BY e.epoch, e.counter`, site, trusted, !c.IsMirror(), string(list))
	if err != nil {
		return nil, err
	}
	m := &protocol.IHave{Site: site}
	for _, r := range rows {
		r.Proof.Siblings = splitDigests(r.siblings)
		if !c.IsMirror() {
			r.Offer = r.Sealed(site, c.Identity)
		}
		addGrant(m, r.grant, r.Version.Epoch)
		m.Offers = append(m.Offers, r.Offer)
		m.Listed = r.listed
	}
	return m, c.offerWithdrawals(m, trusted, string(list))
}

// Giving is a version whose bytes a peer may have.
type Giving struct {
	Content
	Path              protocol.Path
	Accesses, Updates float64
}

// Give returns the zero Giving unless a version is here, and the peer may have it.
func (c *Catalog) Give(site protocol.Site, v protocol.Version, trusted bool) (g Giving, err error) {
	err = c.db.QueryRow(`SELECT c.id, digest, size, r.path, `+accessesNow+`, `+updatesNow+`
		FROM entries e CROSS JOIN resources r USING (site, path) JOIN contents c ON c.id = e.content JOIN entries l ON l.id = latest
		JOIN members ON role = 'site' AND name = e.site
		WHERE e.site = ?2 AND e.epoch = ?3 AND e.counter = ?4 AND verified AND NOT (down OR held)
			AND (?5 OR l.content IS NOT NULL AND NOT (e.private OR l.private OR hidden))`, time.Now().Unix(), site, v.Epoch, v.Counter, trusted).
		Scan(&g.ID, database.Into(g.Digest[:]), &g.Size, &g.Path, &g.Accesses, &g.Updates)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return g, err
}
