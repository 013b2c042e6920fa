package catalog

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

const anyCamera = `SELECT EXISTS (SELECT 1 FROM grants WHERE camera IS NOT NULL)`

// Tenants says who uses a server. A site or a camera counts from its first grant on, and still
// does when it is revoked: browsers keep what they have stored or permitted for an origin.
type Tenants struct {
	// Sole is the only site that an agent has ever joined, if there is exactly one.
	Sole protocol.Site
	// Cameras says that a phone has been given a link.
	Cameras bool

	listed map[protocol.Site]bool
	// generation is the value of cache.siteChanges before these were read.
	generation int64
}

// Listed reports whether a site has asked to be named on the root page and by search engines.
func (t *Tenants) Listed(site protocol.Site) bool { return t.listed[site] }

// tenantCache holds the tenants as they were last read. Whoever reads them holds reading.
type tenantCache struct {
	reading sync.Mutex
	latest  atomic.Pointer[Tenants]
}

// Tenants makes no database call unless a whole site has changed since the last one.
// While the database fails, it returns what was last known, or else that nobody is alone or listed.
func (c *Catalog) Tenants() *Tenants {
	if known := c.currentTenants(); known != nil {
		return known
	}
	c.cache.tenants.reading.Lock()
	defer c.cache.tenants.reading.Unlock()
	if known := c.currentTenants(); known != nil {
		return known
	}
	read, err := c.readTenants()
	if err == nil {
		c.cache.tenants.latest.Store(read)
	}
	if known := c.cache.tenants.latest.Load(); known != nil {
		return known
	}
	return &Tenants{}
}

// HasCameras is Tenants().Cameras, but also knows of a first camera that another process has only
// just invited. Tenants then knows of it too.
func (c *Catalog) HasCameras() bool {
	if c.Tenants().Cameras {
		return true
	}
	var invited bool
	if err := c.db.QueryRow(anyCamera).Scan(&invited); err != nil || !invited {
		return false
	}
	c.cache.siteChanges.Add(1)
	return c.Tenants().Cameras
}

// currentTenants returns nil if the tenants have to be read.
func (c *Catalog) currentTenants() *Tenants {
	known := c.cache.tenants.latest.Load()
	if known == nil || known.generation != c.cache.siteChanges.Load() {
		return nil
	}
	return known
}

func (c *Catalog) readTenants() (*Tenants, error) {
	t := &Tenants{listed: map[protocol.Site]bool{}, generation: c.cache.siteChanges.Load()}
	fields := func(site *protocol.Site) []any { return []any{site} }
	joined, err := database.All(c.db, fields, `SELECT DISTINCT name FROM grants WHERE role = 'site' AND camera IS NULL LIMIT 2`)
	if err != nil {
		return nil, err
	}
	if len(joined) == 1 {
		t.Sole = joined[0]
	}
	listed, err := database.All(c.db, fields, `SELECT name FROM members WHERE role = 'site' AND listed AND NOT (down OR held)`)
	if err != nil {
		return nil, err
	}
	for _, site := range listed {
		t.listed[site] = true
	}
	err = c.db.QueryRow(anyCamera).Scan(&t.Cameras)
	return t, err
}

// AddsTenant reports whether a name is new, and would share the server with a site or a camera
// that has joined or is invited.
func (c *Catalog) AddsTenant(name protocol.Name) (adds bool, err error) {
	err = c.db.QueryRow(`SELECT NOT EXISTS (SELECT 1 FROM grants WHERE role = 'site' AND name = ?1)
		AND (EXISTS (SELECT 1 FROM grants WHERE role = 'site')
			OR EXISTS (SELECT 1 FROM invites WHERE role = 'site' AND name != ?1 AND expires > ?2))`, name, time.Now().Unix()).Scan(&adds)
	return adds, err
}
