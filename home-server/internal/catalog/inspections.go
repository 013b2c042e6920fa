package catalog

import (
	"database/sql"

	"github.com/fieldcast/fieldcast/protocol"
)

// Inspection returns what SetInspection has stored with the same revision, or nil.
func (c *Catalog) Inspection(content Content, path protocol.Path, revision int64) (result []byte, err error) {
	err = c.db.QueryRow(`SELECT (SELECT result FROM inspections WHERE content = ? AND path = ? AND revision = ?)`,
		content.ID, path, revision).Scan(&result)
	return result, err
}

// SetInspection keeps what was found in a content at a path, for as long as the content is kept.
func (c *Catalog) SetInspection(site protocol.Site, content Content, path protocol.Path, revision int64, result []byte) error {
	return c.write(protocol.Name(site), func(tx *sql.Tx) error {
		_, err := tx.Exec(`INSERT INTO inspections SELECT id, ?2, ?3, ?4 FROM contents WHERE id = ?1
			ON CONFLICT (content, path) DO UPDATE SET revision = ?3, result = ?4`, content.ID, path, revision, result)
		return err
	})
}
