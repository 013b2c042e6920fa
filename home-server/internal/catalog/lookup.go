package catalog

import (
	"database/sql"
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// Resource is a path as readers see it. The zero value is no such path.
type Resource struct {
	Path protocol.Path
	// Served is what readers get. Its ID is 0 until a first version arrives.
	Served Content
	// Behind says that a later version is announced, and Next is its content.
	// OnDemand says that it is sent only when a reader asks.
	Behind, OnDemand bool
	Next             Content
	// NextUnlocated says that the agent has found no position in Next.
	NextUnlocated bool
	// Outdated says that the file has changed, although no later version is announced yet.
	Outdated bool
	// Terms are those of the site.
	Terms Terms
	// Tied says that an earlier version was also served in the second of Switched.
	Tied bool
	// Modified is Switched as the value of a header. Only Lookup sets it.
	Modified []string

	switched, arrived int64
}

// Switched is when readers began to get the served version.
func (r Resource) Switched() time.Time { return time.Unix(r.switched, 0) }

// Scope is what a reader may see of a site.
type Scope struct {
	Site protocol.Site
	// Private says that the reader has a link. The caller keeps it within that.
	Private bool
}

// visible selects the resources of site ?1: the public ones, or with ?2 all. An old
// private version stays hidden while a public one is on its way.
const visible = `SELECT r.path, coalesce(c.id, 0), c.digest, coalesce(c.size, 0), served IS DISTINCT FROM latest, l.on_demand, n.id, n.digest, n.size, n.stored, tied, switched,
		l.unlocated, outdated, ` + termColumns + `
	FROM members m CROSS JOIN resources r ON r.site = m.name CROSS JOIN entries l ON l.id = latest JOIN contents n ON n.id = l.content
	LEFT JOIN entries s ON s.id = served LEFT JOIN contents c ON c.id = s.content AND (?2 OR NOT s.private)
	WHERE r.site = ?1 AND (?2 OR NOT l.private AND NOT hidden)
		AND m.role = 'site' AND m.name = ?1 AND NOT (down OR held) AND `

func (r *Resource) fields() []any {
	fields := []any{&r.Path, &r.Served.ID, database.Into(r.Served.Digest[:]), &r.Served.Size, &r.Behind, &r.OnDemand,
		&r.Next.ID, database.Into(r.Next.Digest[:]), &r.Next.Size, &r.arrived, &r.Tied, &r.switched, &r.NextUnlocated, &r.Outdated}
	return append(fields, r.Terms.fields()...)
}

// Lookup returns the resource at a path: a public one from memory, if it was looked up before.
func (c *Catalog) Lookup(scope Scope, p protocol.Path) (Resource, error) {
	load := func() (r Resource, err error) {
		if err = c.db.QueryRow(visible+`r.path = ?3`, scope.Site, scope.Private, p).Scan(r.fields()...); errors.Is(err, sql.ErrNoRows) {
			err = nil
		}
		r.Modified = []string{r.Switched().UTC().Format(http.TimeFormat)}
		return r, err
	}
	if scope.Private {
		return load()
	}
	return c.cache.get(key{scope.Site, p}, load)
}

// Child is a file in a folder or, if Name ends in a slash, a folder.
type Child struct {
	Name string
	Resource
}

// Arrived is how much of Next home has.
func (c Child) Arrived() int64 { return c.arrived }

// Recent returns the public files that readers began to get last, the latest first, by their paths.
func (c *Catalog) Recent(site protocol.Site, limit int) ([]Child, error) {
	children, err := database.All(c.db, (*Child).fields, visible+`c.id IS NOT NULL ORDER BY switched DESC LIMIT ?3`, site, false, limit)
	for i := range children {
		children[i].Name = string(children[i].Path)
	}
	return children, err
}

// Last returns the public files within a folder that sort last, backwards, by their paths within it.
func (c *Catalog) Last(site protocol.Site, folder protocol.Path, limit int) ([]Child, error) {
	children, err := database.All(c.db, (*Child).fields, visible+`r.path > ?3 || '/' AND r.path < ?3 || '0' ORDER BY r.path DESC LIMIT ?4`, site, false, folder, limit)
	for i := range children {
		children[i].Name = string(children[i].Path[len(folder)+1:])
	}
	return children, err
}

// List returns up to limit children of a folder, in order, after the one named.
// The folder is empty for the site's root. Its cost does not grow with what the
// subfolders hold.
func (c *Catalog) List(scope Scope, folder protocol.Path, after string, limit int) ([]Child, error) {
	prefix := strings.TrimPrefix(string(folder)+"/", "/")
	var children []Child
	// Asking for few rows after a subfolder wastes little if another follows.
	for rows := 1; len(children) < limit; {
		from := prefix + storable(after)
		if strings.HasSuffix(after, "/") {
			from += beyond
		}
		found, err := database.All(c.db, (*Resource).fields, visible+`r.path > ?3 AND r.path < ?4 ORDER BY r.path LIMIT ?5`,
			scope.Site, scope.Private, from, prefix+beyond, min(rows, limit-len(children)))
		if err != nil || len(found) == 0 {
			return children, err
		}
		rows *= 4
		for _, r := range found {
			name, _, nested := strings.Cut(string(r.Path[len(prefix):]), "/")
			if after = name; nested {
				after, rows = name+"/", 1
				children = append(children, Child{Name: after})
				break
			}
			children = append(children, Child{name, r})
		}
	}
	return children, nil
}

// beyond sorts after whatever can follow a prefix in a path.
var beyond = strings.Repeat(string(utf8.MaxRune), protocol.MaxPathBytes/utf8.UTFMax+1)

// storable returns a reader's text as PostgreSQL can take it.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}
