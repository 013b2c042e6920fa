package catalog

import (
	"strings"

	"github.com/fieldcast/fieldcast/protocol"
)

// mostPending bounds the backlog that Pending looks through.
const mostPending = 20_000

// Pending says whether readers lack the latest version of some file within a folder, at any depth.
type Pending struct {
	// Found says that they do. Unknown says that the backlog is too long to tell.
	Found, Unknown bool
}

// Pending passes over a file that home never had and that is sent only on demand, since
// that is as it should be. With pull, all files are sent on demand.
func (c *Catalog) Pending(scope Scope, folder protocol.Path, pull bool) (p Pending, err error) {
	const (
		within   = `site = ?1 AND path > ?3 AND path < ?4`
		readable = `(?2 OR NOT l.private AND NOT hidden) AND l.content IS NOT NULL`
		backlog  = `(SELECT latest, served, hidden FROM resources INDEXED BY backlog WHERE ` + within + ` AND served IS DISTINCT FROM latest LIMIT ?6) AS r`
	)
	prefix := strings.TrimPrefix(string(folder)+"/", "/")
	err = c.db.QueryRow(`SELECT
		EXISTS (SELECT 1 FROM (SELECT latest, hidden FROM resources INDEXED BY outdated WHERE `+within+` AND outdated) AS r
			CROSS JOIN entries l ON l.id = latest WHERE `+readable+`)
		OR EXISTS (SELECT 1 FROM `+backlog+` CROSS JOIN entries l ON l.id = latest LEFT JOIN entries s ON s.id = served
			WHERE `+readable+` AND (s.content IS NOT NULL AND (?2 OR NOT s.private) OR NOT (?5 OR l.on_demand))),
		(SELECT count(*) FROM `+backlog+`) = ?6`,
		scope.Site, scope.Private, prefix, prefix+beyond, pull, mostPending).Scan(&p.Found, &p.Unknown)
	return p, err
}
