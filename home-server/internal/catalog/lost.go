package catalog

import (
	"database/sql"
	"errors"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// LostFile is a path's latest version, whose content was damaged here or is one that its agent can no longer send.
type LostFile struct {
	Site    protocol.Site
	Path    protocol.Path
	Version protocol.Version
	Content Content
}

// Lost returns the lost files of a site, or of all sites for "", in order.
func (c *Catalog) Lost(site protocol.Site) ([]LostFile, error) {
	return database.All(c.db, func(f *LostFile) []any {
		return []any{&f.Site, &f.Path, &f.Version.Epoch, &f.Version.Counter, &f.Content.ID, database.Into(f.Content.Digest[:]), &f.Content.Size}
	}, `SELECT e.site, e.path, epoch, counter, c.id, digest, size
		FROM contents c INDEXED BY contents_lost CROSS JOIN entries e ON e.content = c.id
		CROSS JOIN resources r ON r.site = e.site AND r.path = e.path
		WHERE lost AND (?1 = '' OR c.site = ?1) AND latest = e.id
		ORDER BY e.site, e.path`, site)
}

// IsLost reports whether a content is that of a lost file.
func (c *Catalog) IsLost(content Content) (lost bool, err error) {
	err = c.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM contents WHERE id = ? AND lost)`, content.ID).Scan(&lost)
	return lost, err
}

// MarkLost takes an agent's word that it cannot send some versions. It passes over those that home has.
func (c *Catalog) MarkLost(grant protocol.Grant, versions []protocol.Version) error {
	return c.write(grant.Name, func(tx *sql.Tx) error {
		if err := checkCurrent(tx, grant); err != nil {
			return err
		}
		for _, v := range versions {
			_, err := tx.Exec(`UPDATE contents SET lost = TRUE
				WHERE NOT verified AND id = (SELECT content FROM entries WHERE site = ? AND epoch = ? AND counter = ?)`, grant.Site(), v.Epoch, v.Counter)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// ExtentsOf returns where the bytes of another catalog's lost file lie in this one. There are none unless it has them all.
func (c *Catalog) ExtentsOf(file LostFile) ([]blob.Extent, error) {
	var id int64
	err := c.db.QueryRow(`SELECT id FROM contents WHERE site = ? AND digest = ? AND size = ? AND verified`,
		file.Site, file.Content.Digest[:], file.Content.Size).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return extents(c.db, id, 0, file.Content.Size, int(min(file.Content.Size, mostExtents)))
}

// mostExtents is more than any content has.
const mostExtents = 1 << 30

// SoundPiece is a piece that has just been checked, and is durable.
type SoundPiece struct {
	blob.Stored
	Size int64
}

// Mend serves a lost file again. The extents are known to make up its content, and lie in the pieces.
func (c *Catalog) Mend(file LostFile, layout []blob.Extent, pieces []SoundPiece) error {
	return c.publish(file.Site, func(tx *sql.Tx, changed func(key)) error {
		for _, piece := range pieces {
			// The collector frees a piece that turns out not to be needed.
			if err := errors.Join(charge(tx, file.Site, piece.Stored, piece.Size), loosen(tx, file.Site, piece.Digest)); err != nil {
				return err
			}
		}
		id := file.Content.ID
		var attempt int64
		err := tx.QueryRow(`UPDATE contents SET stored = size, prefix = size, attempt = attempt + 1 WHERE id = ? AND NOT verified RETURNING attempt`, id).Scan(&attempt)
		if errors.Is(err, sql.ErrNoRows) {
			return nil // It has arrived meanwhile, or is no longer wanted.
		}
		if err != nil {
			return err
		}
		if _, err := tx.Exec(`DELETE FROM extents WHERE content = ?`, id); err != nil {
			return err
		}
		for _, e := range layout {
			if _, err := tx.Exec(`INSERT INTO extents VALUES (?, ?, ?, ?, ?)`, id, e.Start, e.Length, e.Piece[:], e.PieceStart); err != nil {
				return err
			}
		}
		if err := verified(tx, id, attempt, changed); err != nil {
			return err
		}
		return c.note(tx, "repaired", protocol.Name(file.Site), string(file.Path))
	})
}
