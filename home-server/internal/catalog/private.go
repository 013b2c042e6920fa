package catalog

import (
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// keptRevocations bounds the revoked links that are remembered of a site.
const keptRevocations = 4096

// SetLinks replaces a site's links. One that an earlier list has left out stays revoked.
func (c *Catalog) SetLinks(grant protocol.Grant, links []protocol.Link) error {
	return c.write(grant.Name, func(tx *sql.Tx) error {
		if err := checkCurrent(tx, grant); err != nil {
			return err
		}
		digests := []protocol.Digest{}
		for _, l := range links {
			digests = append(digests, l.Digest)
			_, err := tx.Exec(`INSERT INTO links AS l VALUES (?1, ?2, ?3, ?4, ?5, ?6, FALSE)
				ON CONFLICT (digest) DO UPDATE SET epoch = ?3, expires = least(l.expires, ?6) WHERE l.site = ?2`,
				l.Digest[:], grant.Site(), grant.Epoch, l.Path, l.Live, time.Now().Unix()+l.Seconds)
			if err != nil {
				return err
			}
		}
		list, err := json.Marshal(digests)
		if err == nil {
			_, err = tx.Exec(`UPDATE links SET revoked = TRUE WHERE site = ?1 AND NOT revoked AND digest NOT IN (SELECT unhex(value) FROM json_each(?2));
				DELETE FROM links WHERE site = ?1 AND revoked AND digest NOT IN (
					SELECT digest FROM links WHERE site = ?1 AND revoked AND expires > ?3 ORDER BY expires DESC LIMIT ?4)`,
				grant.Site(), string(list), time.Now().Unix(), keptRevocations)
		}
		return err
	})
}

// Link is what a token admits to. The zero value is nothing.
type Link struct {
	Digest protocol.Digest
	Site   protocol.Site
	// Without Live, an empty Path is the whole folder.
	Path protocol.Path
	Live protocol.Name
}

// Covers reports whether l is for a file or folder, or one above it.
func (l Link) Covers(path protocol.Path) bool {
	return l.Site != "" && l.Live == "" && (l.Path == "" || strings.HasPrefix(string(path)+"/", string(l.Path)+"/"))
}

// Link returns the link with a token's digest, if it holds. It dies with the device that made it.
func (c *Catalog) Link(digest protocol.Digest) (Link, error) {
	l := Link{Digest: digest}
	err := c.db.QueryRow(`SELECT site, path, live FROM links l JOIN members m ON role = 'site' AND name = site AND m.epoch = l.epoch
		WHERE digest = ? AND expires > ? AND NOT (l.revoked OR m.revoked OR down)`, digest[:], time.Now().Unix()).Scan(&l.Site, &l.Path, &l.Live)
	if errors.Is(err, sql.ErrNoRows) {
		return Link{}, nil
	}
	return l, err
}
