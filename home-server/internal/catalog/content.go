package catalog

import (
	"database/sql"
	"errors"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// extentsAtOnce keeps a reader's memory from growing with the file.
	extentsAtOnce = 256
	// maxGaps keeps an OFFSET small. Past it, the rest of the file is asked for.
	maxGaps = 64
)

// Content identifies the bytes of a version.
type Content struct {
	ID     int64
	Digest protocol.Digest
	Size   int64
}

// Upload is the state of an announced version.
type Upload struct {
	Content
	Path protocol.Path
	// Done says that readers get this version or a later one.
	Done bool
	// Lacking are the bytes of which home has no piece.
	Lacking []protocol.Range

	attempt int64
}

// Upload returns the state of a version.
func (c *Catalog) Upload(site protocol.Site, v protocol.Version) (Upload, error) {
	var u Upload
	err := c.db.QueryRow(`SELECT e.path, coalesce(c.id, 0), c.digest, coalesce(c.size, 0), coalesce(c.attempt, 0),
			coalesce((s.epoch, s.counter) >= (e.epoch, e.counter), FALSE)
		FROM entries e JOIN resources r USING (site, path)
		LEFT JOIN contents c ON c.id = e.content LEFT JOIN entries s ON s.id = r.served
		WHERE e.site = ? AND e.epoch = ? AND e.counter = ?`, site, v.Epoch, v.Counter).
		Scan(&u.Path, &u.ID, database.Into(u.Digest[:]), &u.Size, &u.attempt, &u.Done)
	if errors.Is(err, sql.ErrNoRows) {
		return u, protocol.Errorf(protocol.CodeNotFound, "version %s was not announced", v)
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

// fromExtent selects the extents of content ?1 from the one that holds offset ?2.
const fromExtent = `FROM extents WHERE content = ?1
	AND start >= coalesce((SELECT max(start) FROM extents WHERE content = ?1 AND start <= ?2), 0)`

// gaps returns the parts of within that no extent of a content covers.
func gaps(q database.Querier, content int64, within protocol.Range) ([]protocol.Range, error) {
	return database.All(q, func(r *protocol.Range) []any { return []any{&r.Start, &r.Length} },
		`SELECT previous, start - previous FROM (
			SELECT start, max(?2, lag(start + length, 1, 0) OVER (ORDER BY start)) AS previous
			FROM (SELECT start, length `+fromExtent+` AND start < ?3 UNION ALL SELECT ?3, 0))
		WHERE start > previous`, content, within.Start, within.End())
}

// Piece is a durable piece, and its place in a content.
type Piece struct {
	Content int64
	Range   protocol.Range
	Digest  protocol.Digest
}

// AddPieces makes extents of the bytes that each piece is the first to bring.
func (c *Catalog) AddPieces(pieces []Piece) error {
	return c.db.Write(func(tx *sql.Tx) error {
		for _, p := range pieces {
			fresh, err := gaps(tx, p.Content, p.Range)
			if err != nil {
				return err
			}
			for _, r := range fresh {
				_, err := tx.Exec(`INSERT INTO extents VALUES (?1, ?2, ?3, ?4, ?5); UPDATE contents SET stored = stored + ?3 WHERE id = ?1`,
					p.Content, r.Start, r.Length, p.Digest[:], r.Start-p.Range.Start)
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Layout returns where the bytes of a content lie.
func (c *Catalog) Layout(content Content) blob.Layout {
	return blob.Layout{Size: content.Size, From: func(offset int64) ([]blob.Extent, error) {
		return database.All(c.db,
			func(e *blob.Extent) []any {
				return []any{&e.Start, &e.Length, database.Into(e.Piece[:]), &e.PieceStart}
			},
			`SELECT start, length, piece, piece_start `+fromExtent+` ORDER BY start LIMIT ?3`, content.ID, offset, extentsAtOnce)
	}}
}

// Verified records that the extents of each upload have its digest, and switches
// readers to every version with that content, all at once.
func (c *Catalog) Verified(uploads []Upload) error {
	type version struct {
		key
		id int64
	}
	return c.publish(func(tx *sql.Tx, changed func(key)) error {
		for _, u := range uploads {
			if _, err := tx.Exec(`UPDATE contents SET verified = TRUE WHERE id = ? AND attempt = ?`, u.ID, u.attempt); err != nil {
				return err
			}
			versions, err := database.All(tx, func(v *version) []any { return []any{&v.site, &v.path, &v.id} },
				`SELECT e.site, path, e.id FROM entries e JOIN contents c ON c.id = content WHERE content = ? AND verified`, u.ID)
			if err != nil {
				return err
			}
			for _, v := range versions {
				if err := serve(tx, v.key, v.id); err != nil {
					return err
				}
				changed(v.key)
			}
		}
		return nil
	})
}

// Discard forgets the extents of an upload that do not have its digest.
func (c *Catalog) Discard(u Upload) error {
	return c.db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`
			DELETE FROM extents WHERE content IN (SELECT id FROM contents WHERE id = ?1 AND attempt = ?2 AND NOT verified);
			UPDATE contents SET stored = 0, attempt = attempt + 1 WHERE id = ?1 AND attempt = ?2 AND NOT verified`, u.ID, u.attempt)
		return err
	})
}
