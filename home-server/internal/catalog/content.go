package catalog

import (
	"database/sql"
	"errors"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// maxGaps keeps an OFFSET small. Past it, the rest of the file is asked for.
const maxGaps = 2 * protocol.MaxRuns

// Content identifies the bytes of a version.
type Content struct {
	ID     int64
	Digest protocol.Digest
	Size   int64
}

// Upload is the state of an announced version.
type Upload struct {
	Content
	Site protocol.Site
	Path protocol.Path
	// Done says that readers get this version or a later one.
	Done bool
	// Lacking are the bytes of which home has no piece.
	Lacking []protocol.Range
	// Replaces is the size of what readers get meanwhile.
	Replaces int64

	attempt int64
}

// Upload returns the state of a version.
func (c *Catalog) Upload(site protocol.Site, v protocol.Version) (Upload, error) {
	u := Upload{Site: site}
	err := c.db.QueryRow(`SELECT e.path, coalesce(c.id, 0), c.digest, coalesce(c.size, 0), coalesce(c.attempt, 0),
			coalesce((s.epoch, s.counter) >= (e.epoch, e.counter), FALSE), coalesce((SELECT size FROM contents WHERE id = s.content), 0)
		FROM entries e JOIN resources r USING (site, path)
		LEFT JOIN contents c ON c.id = e.content LEFT JOIN entries s ON s.id = r.served
		WHERE e.site = ? AND e.epoch = ? AND e.counter = ?`, site, v.Epoch, v.Counter).
		Scan(&u.Path, &u.ID, database.Into(u.Digest[:]), &u.Size, &u.attempt, &u.Done, &u.Replaces)
	if errors.Is(err, sql.ErrNoRows) {
		// An entry is collected only once it is outdated.
		err = c.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM grants WHERE role = ? AND name = ? AND epoch = ? AND announced >= ?)`,
			protocol.RoleSite, site, v.Epoch, v.Counter).Scan(&u.Done)
		if err == nil && !u.Done {
			err = protocol.Errorf(protocol.CodeNotFound, "version %s was not announced", v)
		}
	}
	if err != nil || u.Done {
		return u, err
	}
	u.Lacking, err = gaps(c.db, u.ID, protocol.Range{Length: u.Size})
	if len(u.Lacking) > maxGaps {
		u.Lacking = u.Lacking[:maxGaps]
		u.Lacking[maxGaps-1].Length = u.Size - u.Lacking[maxGaps-1].Start
	}
	return u, err
}

// Verified records that the extents of each upload have its digest, and switches
// readers to every version with that content, all at once.
func (c *Catalog) Verified(site protocol.Site, uploads []Upload) error {
	if len(uploads) == 0 {
		return nil
	}
	return c.publish(site, func(tx *sql.Tx, changed func(key)) error {
		for _, u := range uploads {
			if err := verified(tx, u.ID, u.attempt, changed); err != nil {
				return err
			}
		}
		return nil
	})
}

func verified(tx *sql.Tx, content, attempt int64, changed func(key)) error {
	type version struct {
		key
		id int64
	}
	_, err := tx.Exec(`UPDATE contents SET verified = TRUE, lost = FALSE WHERE id = ?1 AND attempt = ?2; DELETE FROM previews WHERE content = ?1`, content, attempt)
	if err != nil {
		return err
	}
	versions, err := database.All(tx, func(v *version) []any { return []any{&v.site, &v.path, &v.id} },
		`SELECT e.site, path, e.id FROM entries e JOIN contents c ON c.id = content WHERE content = ? AND verified`, content)
	for _, v := range versions {
		if err := serve(tx, v.key, v.id); err != nil {
			return err
		}
		changed(v.key)
	}
	return err
}

// Discard forgets the extents of an upload that do not have its digest.
func (c *Catalog) Discard(u Upload) error {
	return c.publish(u.Site, func(tx *sql.Tx, _ func(key)) error {
		_, err := tx.Exec(`
			DELETE FROM extents WHERE content IN (SELECT id FROM contents WHERE id = ?1 AND attempt = ?2 AND NOT verified);
			UPDATE contents SET stored = 0, prefix = 0, attempt = attempt + 1 WHERE id = ?1 AND attempt = ?2 AND NOT verified`, u.ID, u.attempt)
		return err
	})
}

// Arrival is how much of a content has come.
type Arrival struct {
	// Prefix is how many of its first bytes are there. Attempt rises when they turn
	// out to be wrong.
	Prefix, Attempt int64
	Verified        bool
}

// Arrival returns how much of a content has come. Changed tells of more.
func (c *Catalog) Arrival(content Content) (Arrival, error) { return arrival(c.db, content.ID) }

func arrival(q database.Querier, content int64) (a Arrival, err error) {
	err = q.QueryRow(`SELECT prefix, attempt, verified FROM contents WHERE id = ?`, content).Scan(&a.Prefix, &a.Attempt, &a.Verified)
	return a, err
}

// SetPreview keeps a stand-in for a content until that is verified.
func (c *Catalog) SetPreview(u Upload, jpeg []byte) error {
	return c.publish(u.Site, func(tx *sql.Tx, _ func(key)) error {
		_, err := tx.Exec(`INSERT INTO previews SELECT id, ?1 FROM contents WHERE id = ?2 AND NOT verified
			ON CONFLICT (content) DO UPDATE SET jpeg = ?1`, jpeg, u.ID)
		return err
	})
}

// Preview returns the stand-in for a content, or nil.
func (c *Catalog) Preview(content Content) (jpeg []byte, err error) {
	err = c.db.QueryRow(`SELECT (SELECT jpeg FROM previews WHERE content = ?)`, content.ID).Scan(&jpeg)
	return jpeg, err
}
