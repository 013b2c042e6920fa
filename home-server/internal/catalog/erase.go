package catalog

import (
	"database/sql"
	"errors"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// A mirror erases what it may not keep: all of a site that it no longer carries and, unless it is
// trusted, all that is not public. It spares only what it owes to home. Mirrors run on SQLite alone.

// erasedAtOnce keeps a transaction short.
const erasedAtOnce = 512

// replacedStays is how long a mirror that is not trusted keeps a version that is replaced or deleted,
// which may live on under a private name. It is long enough for a move to find the content.
const replacedStays = 20 * time.Second

// These settings are present while the catalog's file may still hold traces of what was erased.
const (
	erasedBytes = "erased-bytes"
	erasedNames = "erased-names"
)

// owes holds for an entry x, with its resource r, that is among owedEntries.
const owes = `(x.owed AND x.id IN (r.latest, coalesce(r.served, 0)) AND (SELECT verified FROM contents WHERE id = x.content))`

// Erase drops some of what this mirror may not keep, and reports whether there was any. The collector then frees the pieces.
func (c *Catalog) Erase() (erased bool, err error) {
	type site struct {
		name    protocol.Site
		dropped bool
	}
	sites, err := database.All(c.db, func(s *site) []any { return []any{&s.name, &s.dropped} },
		`SELECT name, held FROM members WHERE role = 'site' AND paths > 0 AND (held OR NOT ?)`, c.Trusted())
	if err != nil {
		return false, err
	}
	for _, s := range sites {
		if err := c.expireReplaced(s.name); err != nil {
			return false, err
		}
		steps := []erasure{dropPaths(unexposedPaths), dropPaths(standInPaths), dropWithheldEntries, wipeWithheldContents}
		if s.dropped {
			steps = []erasure{dropPaths(allPaths)}
		}
		for _, step := range steps {
			found, err := c.erase(s.name, step)
			if err != nil {
				return false, err
			}
			erased = erased || found
		}
	}
	return erased, nil
}

func (c *Catalog) expireReplaced(site protocol.Site) error {
	const due = ` FROM entries WHERE site = ?1 AND replaced < ?2`
	before := time.Now().Add(-replacedStays).Unix()
	_, err := c.eachSite(func(tx *sql.Tx, _ protocol.Site) error {
		_, err := tx.Exec(letGo+`(SELECT id`+due+`)`, site, before)
		return err
	}, `SELECT site`+due+` LIMIT 1`, site, before)
	return err
}

// erasure is one kind of thing to erase. Its query finds up to ?2 of them in site ?1.
type erasure struct {
	query string
	apply func(tx *sql.Tx, site protocol.Site, found erasable) error
	// trace is the setting that says what must be scrubbed afterwards.
	trace string
}

type erasable struct {
	path           protocol.Path
	entry, content int64
}

func (e *erasable) fields() []any { return []any{&e.path, &e.entry, &e.content} }

// erase looks before it takes the writer, since there is seldom anything to find.
func (c *Catalog) erase(site protocol.Site, step erasure) (found bool, err error) {
	first, err := database.All(c.db, (*erasable).fields, step.query, site, 1)
	if err != nil || len(first) == 0 {
		return false, err
	}
	return true, c.publish(site, func(tx *sql.Tx, changed func(key)) error {
		all, err := database.All(tx, (*erasable).fields, step.query, site, erasedAtOnce)
		if err != nil {
			return err
		}
		for _, e := range all {
			if err := step.apply(tx, site, e); err != nil {
				return err
			}
			changed(key{site, e.path})
		}
		return set(tx, step.trace, []byte{1})
	})
}

const (
	allPaths       = `resources r WHERE site = ?1`
	unexposedPaths = `resources r INDEXED BY resources_unexposed WHERE site = ?1 AND NOT exposed`
	// standInPaths have a private version for which a withdrawal without a digest can stand in.
	standInPaths = `resources r WHERE site = ?1 AND path IN (
		SELECT e.path FROM entries e INDEXED BY entries_private CROSS JOIN withdrawals w USING (site, path)
		WHERE e.site = ?1 AND e.private AND evidence IN (2, 3) AND (w.epoch, w.counter) >= (e.epoch, e.counter)
			AND e.content IS NOT NULL AND e.id = (SELECT latest FROM resources WHERE site = ?1 AND path = e.path))`
)

// dropPaths erases all that is known of some resources r, their names too.
func dropPaths(resources string) erasure {
	return erasure{trace: erasedNames, apply: dropPath, query: `SELECT path, latest, 0 FROM ` + resources + `
		AND NOT EXISTS (SELECT 1 FROM entries x INDEXED BY entries_by_path WHERE x.site = r.site AND x.path = r.path AND ` + owes + `) LIMIT ?2`}
}

// dropPath spares the withdrawal of a name that has been public, which keeps earlier versions from
// coming back. Of a dropped site it spares only those that home has yet to seal, and may not know of.
func dropPath(tx *sql.Tx, site protocol.Site, found erasable) error {
	_, err := tx.Exec(`
		UPDATE withdrawals SET exposed = exposed OR (SELECT exposed FROM resources WHERE site = ?1 AND path = ?2) WHERE site = ?1 AND path = ?2;
		DELETE FROM resources WHERE site = ?1 AND path = ?2;
		DELETE FROM folders WHERE site = ?1;
		UPDATE members SET paths = paths - 1, files = files - (SELECT count(content) FROM entries WHERE id = ?3) WHERE role = 'site' AND name = ?1`,
		site, found.path, found.entry)
	if err != nil {
		return err
	}
	entries, err := database.All(tx, (*erasable).fields,
		`SELECT path, id, coalesce(content, 0) FROM entries INDEXED BY entries_by_path WHERE site = ? AND path = ?`, site, found.path)
	if err != nil {
		return err
	}
	for _, e := range entries {
		_, err := tx.Exec(`DELETE FROM inspections WHERE content = ? AND path = ?`, e.content, e.path)
		if err := errors.Join(err, dropEntry(tx, e.entry, e.content)); err != nil {
			return err
		}
	}
	_, err = tx.Exec(`DELETE FROM withdrawals WHERE site = ?1 AND path = ?2
		AND (NOT exposed OR evidence >= 3 AND (SELECT held FROM members WHERE role = 'site' AND name = ?1))`, site, found.path)
	return err
}

const (
	// withheld holds for an entry x, with its resource r, that is private or withdrawn.
	withheld = `(x.private OR (SELECT private FROM entries WHERE id = r.latest)
		OR r.hidden AND EXISTS (SELECT 1 FROM withdrawals w WHERE w.site = r.site AND w.path = r.path AND evidence != 4))`
	// withheldEntries selects those of site ?1 that have a content, and are not owed.
	withheldEntries = `SELECT x.path, x.id, x.content FROM (
			SELECT site, path FROM resources INDEXED BY resources_hidden WHERE site = ?1 AND hidden
			UNION SELECT site, path FROM entries INDEXED BY entries_private WHERE site = ?1 AND private)
		CROSS JOIN resources r USING (site, path) CROSS JOIN entries x INDEXED BY entries_by_path USING (site, path)
		WHERE x.content IS NOT NULL AND ` + withheld + ` AND NOT ` + owes
)

// dropWithheldEntries erases all but the latest, which keeps earlier versions from coming back.
var dropWithheldEntries = erasure{
	trace: erasedBytes,
	query: withheldEntries + ` AND x.id != r.latest LIMIT ?2`,
	apply: func(tx *sql.Tx, site protocol.Site, found erasable) error {
		_, err := tx.Exec(`UPDATE resources SET served = NULL WHERE site = ? AND path = ? AND served = ?`, site, found.path, found.entry)
		return errors.Join(err, dropEntry(tx, found.entry, found.content))
	},
}

// wipeWithheldContents erases the bytes of the entries that stay, unless a public or an owed file has the same.
var wipeWithheldContents = erasure{
	trace: erasedBytes,
	query: `SELECT * FROM (` + withheldEntries + `) AS found
		WHERE (EXISTS (SELECT 1 FROM extents WHERE content = found.content) OR EXISTS (SELECT 1 FROM previews WHERE content = found.content))
		AND NOT EXISTS (SELECT 1 FROM entries x CROSS JOIN resources r USING (site, path)
			WHERE x.content = found.content AND (NOT ` + withheld + ` OR ` + owes + `)) LIMIT ?2`,
	apply: func(tx *sql.Tx, _ protocol.Site, found erasable) error { return wipeContent(tx, found.content) },
}

// wipeContent leaves a content as if none of its bytes had come.
func wipeContent(tx *sql.Tx, content int64) error {
	_, err := tx.Exec(`DELETE FROM extents WHERE content = ?1; DELETE FROM previews WHERE content = ?1; DELETE FROM inspections WHERE content = ?1;
		UPDATE contents SET verified = FALSE, stored = 0, prefix = 0, attempt = attempt + 1 WHERE id = ?1;
		UPDATE resources SET served = NULL WHERE (site, path, served) IN (SELECT site, path, id FROM entries WHERE content = ?1)`, content)
	return err
}

// wipePartialPieces is for a mirror that loses its trust. A public file that was made by editing a
// private one may lie in that one's pieces, beside the bytes that were cut out. So each content that
// uses only a part of a piece goes, and the mesh brings it again.
func wipePartialPieces(tx *sql.Tx) error {
	contents, err := database.All(tx, func(id *int64) []any { return []any{id} },
		`SELECT DISTINCT c.id FROM extents e JOIN contents c ON c.id = e.content JOIN pieces p ON p.site = c.site AND p.piece = e.piece
		WHERE e.length < p.size
			AND NOT EXISTS (SELECT 1 FROM entries x CROSS JOIN resources r USING (site, path) WHERE x.content = c.id AND `+owes+`)`)
	if err != nil {
		return err
	}
	for _, content := range contents {
		if err := wipeContent(tx, content); err != nil {
			return err
		}
	}
	return set(tx, erasedNames, []byte{1})
}
