package catalog

import (
	"database/sql"
	"strconv"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// Mark is a point in a catalog's history. Every later state of that catalog has reached it, and
// no earlier copy or other catalog has.
type Mark struct {
	// Run is the random name of one run of a server, and Serial counts that run's marks.
	Run    string `json:"run"`
	Serial int64  `json:"serial"`
}

// Changes returns a number that rises with each change that this process makes or hears of.
func (c *Catalog) Changes() int64 { return c.changes.Load() }

// NewMark records a mark. Unless spareUntil is zero, pieces that the catalog does not
// name are from then on kept until that time.
func (c *Catalog) NewMark(spareUntil time.Time) (Mark, error) {
	mark := Mark{Run: c.process}
	err := c.db.Write(func(tx *sql.Tx) error {
		err := tx.QueryRow(`INSERT INTO marks AS m VALUES (?, 1) ON CONFLICT (run) DO UPDATE SET serial = m.serial + 1 RETURNING serial`,
			mark.Run).Scan(&mark.Serial)
		if err != nil || spareUntil.IsZero() {
			return err
		}
		return set(tx, "spare-until", strconv.AppendInt(nil, spareUntil.Unix(), 10))
	})
	return mark, err
}

// Reached reports whether a mark lies in the catalog's past.
func (c *Catalog) Reached(mark Mark) (reached bool, err error) {
	err = c.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM marks WHERE run = ? AND serial >= ?)`, mark.Run, mark.Serial).Scan(&reached)
	return reached, err
}

// Marks returns the last mark of each run.
func (c *Catalog) Marks() ([]Mark, error) {
	return database.All(c.db, func(m *Mark) []any { return []any{&m.Run, &m.Serial} }, `SELECT run, serial FROM marks`)
}

// SparesUnknown reports whether pieces that the catalog does not name must be kept for now.
// That holds until its first mark, which decides how long they stay.
func (c *Catalog) SparesUnknown() (spares bool, err error) {
	err = c.db.QueryRow(`SELECT NOT EXISTS (SELECT 1 FROM marks)
		OR EXISTS (SELECT 1 FROM settings WHERE CASE WHEN name = 'spare-until' THEN CAST(text_of(value) AS BIGINT) END > ?)`,
		time.Now().Unix()).Scan(&spares)
	return spares, err
}

// Knows reports whether the catalog names a piece, even as one that it is letting go.
func (c *Catalog) Knows(piece blob.Name) (known bool, err error) {
	err = c.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM pieces WHERE site = ?1 AND piece = ?2)
		OR EXISTS (SELECT 1 FROM loose WHERE site = ?1 AND piece = ?2)`, piece.Site, piece.Digest[:]).Scan(&known)
	return known, err
}

// Activity is what a catalog knows of a site's uploads.
type Activity struct {
	// Unfinished says that some content has yet to arrive whole.
	Unfinished bool
	// Switched is when readers last got a new version, in seconds since 1970, or 0.
	Switched int64
}

// Activity returns that of a site.
func (c *Catalog) Activity(site protocol.Site) (a Activity, err error) {
	err = c.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM contents WHERE site = ?1 AND NOT verified),
		coalesce((SELECT max(switched) FROM resources WHERE site = ?1), 0)`, site).Scan(&a.Unfinished, &a.Switched)
	return a, err
}
