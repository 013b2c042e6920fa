package catalog

import (
	"database/sql"
	"errors"
	"fmt"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// Sound fails if SQLite finds the catalog itself damaged.
func (c *Catalog) Sound() error {
	var verdict string
	err := c.db.QueryRow(`PRAGMA integrity_check(1)`).Scan(&verdict)
	if err == nil && verdict != "ok" {
		err = errors.New(verdict)
	}
	if err != nil {
		return fmt.Errorf("the catalog is damaged (%w): restore a backup, and the agents will send the rest", err)
	}
	return nil
}

// SizedPiece is a piece that holds some content.
type SizedPiece struct {
	blob.Name
	Size int64
}

const usedPieces = `SELECT site, piece, size FROM pieces p
	WHERE EXISTS (SELECT 1 FROM extents e JOIN contents c ON c.id = content WHERE e.piece = p.piece AND c.site = p.site) AND `

func (p *SizedPiece) fields() []any { return []any{&p.Site, database.Into(p.Digest[:]), &p.Size} }

// PiecesAfter returns up to limit of the pieces that hold any content, in order. The zero name comes before all.
func (c *Catalog) PiecesAfter(last blob.Name, limit int) ([]SizedPiece, error) {
	return database.All(c.db, (*SizedPiece).fields, usedPieces+`(site, piece) > (?, ?) ORDER BY site, piece LIMIT ?`, last.Site, last.Digest[:], limit)
}

// OtherPieces returns up to limit other pieces of a piece's site. They are the first by digest, and so a fair sample.
func (c *Catalog) OtherPieces(piece blob.Name, limit int) ([]SizedPiece, error) {
	return database.All(c.db, (*SizedPiece).fields, usedPieces+`site = ? AND piece != ? ORDER BY piece LIMIT ?`, piece.Site, piece.Digest[:], limit)
}

// EachPiece visits the pieces that hold any content, with their sizes.
func (c *Catalog) EachPiece(visit func(blob.Name, int64) error) error {
	for last := (blob.Name{}); ; {
		page, err := c.PiecesAfter(last, extentsAtOnce)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, p := range page {
			if err := visit(p.Name, p.Size); err != nil {
				return err
			}
			last = p.Name
		}
	}
}

// Casualty is a version that lay in a damaged piece.
type Casualty struct {
	Path protocol.Path
	// Owed says that the site's present device has announced it as its path's latest, and
	// Kept that it had been replaced.
	Owed, Kept bool
}

// Damaged forgets a piece. What lay in it is no longer served, and is lacking as if it
// had never come. Readers are not given an earlier version in its place.
//
// It is for an operator's command. The servers hear of it as of any other act.
func (c *Catalog) Damaged(piece blob.Name) ([]Casualty, error) {
	return c.forgetPiece(piece, func(tx *sql.Tx) error {
		return c.note(tx, ActDamaged, protocol.Name(piece.Site), piece.Digest.String())
	})
}

// FoundDamaged is Damaged for a running server, on which it takes effect at once.
func (c *Catalog) FoundDamaged(piece blob.Name) ([]Casualty, error) {
	loss := notice{Ruled: protocol.Name(piece.Site), Damaged: true}
	casualties, err := c.forgetPiece(piece, func(tx *sql.Tx) error { return c.tell(tx, loss) })
	if err != nil {
		return nil, err
	}
	return casualties, c.heed(loss)
}

func (c *Catalog) forgetPiece(piece blob.Name, announce func(*sql.Tx) error) (casualties []Casualty, err error) {
	if err := c.Paired(); err != nil {
		return nil, err
	}
	const hit = `(SELECT content FROM extents JOIN contents c ON c.id = content WHERE piece = ?1 AND c.site = ?2)`
	err = c.write(protocol.Name(piece.Site), func(tx *sql.Tx) error {
		casualties, err = database.All(tx, func(c *Casualty) []any { return []any{&c.Path, &c.Owed, &c.Kept} },
			`SELECT path, e.id = latest AND e.epoch = m.epoch, replaced IS NOT NULL FROM entries e JOIN resources USING (site, path)
			JOIN members m ON role = 'site' AND name = site WHERE content IN `+hit+` AND (e.id IN (latest, served) OR replaced IS NOT NULL)`,
			piece.Digest[:], piece.Site)
		if err != nil {
			return err
		}
		_, err = tx.Exec(letGo+`(SELECT id FROM entries WHERE replaced IS NOT NULL AND content IN `+hit+`);
			UPDATE resources SET served = NULL, wanted = TRUE WHERE (site, path, served) IN (SELECT site, path, id FROM entries WHERE content IN `+hit+`);
			UPDATE contents SET lost = lost OR verified, verified = FALSE, attempt = attempt + 1,
				(stored, prefix) = (SELECT stored - CAST(sum(length) AS BIGINT), least(prefix, min(start)) FROM extents WHERE content = id AND piece = ?1) WHERE id IN `+hit+`;
			DELETE FROM extents WHERE piece = ?1 AND content IN `+hit, piece.Digest[:], piece.Site)
		return errors.Join(err, announce(tx))
	})
	return casualties, err
}

// ScrubProgress returns what SwapScrubProgress last stored, or nothing.
func (c *Catalog) ScrubProgress() ([]byte, error) { return c.setting("scrub") }

// SwapScrubProgress replaces the progress of the background scrub, unless another node has changed it from old.
func (c *Catalog) SwapScrubProgress(old, next []byte) (swapped bool, err error) {
	err = c.db.Write(func(tx *sql.Tx) error {
		stored, err := database.All(tx, func(name *string) []any { return []any{name} },
			`INSERT INTO settings AS s VALUES ('scrub', ?1) ON CONFLICT (name) DO UPDATE SET value = ?1 WHERE s.value = ?2 RETURNING name`,
			next, append([]byte{}, old...))
		swapped = len(stored) > 0
		return err
	})
	return swapped && err == nil, err
}
