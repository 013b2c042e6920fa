package catalog

import (
	"database/sql"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// These are the counts of the row r at time ?1. They halve each day, so that yesterday's popular
// file gives way to today's. PostgreSQL would refuse a number that came too near to 0.
const (
	decay       = `pow(0.5, least(greatest(0, ?1 - r.counted), 8640000) / CAST(86400 AS FLOAT))`
	accessesNow = `greatest(r.accesses, 1e-9) * ` + decay
	updatesNow  = `greatest(r.updates, 1e-9) * ` + decay
)

// CountRead counts accesses to a path. It touches no disk.
func (c *Catalog) CountRead(site protocol.Site, path protocol.Path, times int) {
	c.readsMu.Lock()
	defer c.readsMu.Unlock()
	c.reads[key{site, path}] += times
}

// SaveReads makes the accesses counted so far durable.
func (c *Catalog) SaveReads() error {
	// A second caller waits for those that the first has taken.
	c.saving <- struct{}{}
	defer func() { <-c.saving }()
	c.readsMu.Lock()
	reads := c.reads
	c.reads = map[key]int{}
	c.readsMu.Unlock()
	if len(reads) == 0 {
		return nil
	}
	sites := map[protocol.Site]bool{}
	for k := range reads {
		sites[k.site] = true
	}
	return c.writeSites(slices.Collect(maps.Keys(sites)), func(tx *sql.Tx) error {
		folders := newFolders(tx)
		for k, n := range reads {
			folders.count(k, n, 0)
			_, err := tx.Exec(`UPDATE resources AS r SET accesses = `+accessesNow+` + ?2, updates = `+updatesNow+`,
				counted = ?1, wanted = served IS DISTINCT FROM latest WHERE site = ?3 AND path = ?4`, time.Now().Unix(), n, k.site, k.path)
			if err != nil {
				return err
			}
		}
		return folders.save()
	})
}

// meshPatience is how long the mesh may bring nothing of a site before its agent is asked for
// what a mirror has acknowledged.
const meshPatience = 30 * time.Second

// Relayed records that the mesh is bringing bytes of a site.
func (c *Catalog) Relayed(site protocol.Site) error {
	return c.write(protocol.Name(site), func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE members SET relayed = ? WHERE role = 'site' AND name = ?`, time.Now().Unix(), site)
		return err
	})
}

// Demand is a path whose latest version home lacks.
type Demand struct {
	protocol.Resource
	Path protocol.Path
	// Wanted says that it was read since home fell behind, and Missing that
	// those readers got nothing.
	Wanted, Missing bool
	// Coming says that the mesh is expected to bring it.
	Coming bool
}

// Backlog returns, in order, up to protocol.MaxEntries of the demands that the
// holder of grant can meet, after the given path.
func (c *Catalog) Backlog(grant protocol.Grant, after protocol.Path) ([]Demand, error) {
	return c.demands(grant, `r.path > ?6 ORDER BY r.path LIMIT ?7`, after, protocol.MaxEntries)
}

// Demands returns those of paths whose latest version home lacks.
func (c *Catalog) Demands(grant protocol.Grant, paths []protocol.Path) ([]Demand, error) {
	list, err := json.Marshal(paths)
	if err != nil {
		return nil, err
	}
	return c.demands(grant, `r.path IN (SELECT value FROM json_each(?6))`, string(list))
}

func (c *Catalog) demands(grant protocol.Grant, condition string, args ...any) ([]Demand, error) {
	if err := c.SaveReads(); err != nil && !database.IsFull(err) {
		return nil, err
	}
	demands, err := database.All(c.db,
		func(d *Demand) []any {
			return []any{&d.Path, &d.Version.Epoch, &d.Version.Counter, &d.Accesses, &d.Updates, &d.Stored, &d.Wanted, &d.Missing, &d.Coming, &d.Previewed,
				database.Into(d.Served.Digest[:]), &d.Served.Size, database.Into(d.Partial.Digest[:]), &d.Partial.Size}
		},
		`SELECT r.path, l.epoch, l.counter, `+accessesNow+`, `+updatesNow+`, c.stored, wanted, s.content IS NULL,
			l.mirrored > 0 AND greatest(l.mirrored, (SELECT relayed FROM members WHERE role = 'site' AND name = ?2)) > ?4,
			EXISTS (SELECT 1 FROM previews WHERE content = c.id), old.digest, coalesce(old.size, 0), part.digest, coalesce(part.size, 0)
		FROM resources r CROSS JOIN entries l ON l.id = latest JOIN contents c ON c.id = l.content LEFT JOIN entries s ON s.id = served
		LEFT JOIN contents old ON old.id = s.content
		LEFT JOIN contents part ON part.id = (SELECT p.id FROM entries e JOIN contents p ON p.id = e.content
			WHERE e.site = r.site AND e.path = r.path AND e.id != latest AND NOT p.verified AND p.stored > 0 ORDER BY p.stored DESC LIMIT 1)
		WHERE r.site = ?2 AND served IS DISTINCT FROM latest AND l.epoch = ?3 AND (?5 OR NOT l.private)
			AND l.counter <= (SELECT announced FROM grants WHERE role = 'site' AND name = ?2 AND epoch = ?3) AND `+condition,
		append([]any{time.Now().Unix(), grant.Site(), grant.Epoch, time.Now().Add(-meshPatience).Unix(), c.Trusted()}, args...)...)
	for i, d := range demands {
		// More digits would only cost the agent bytes.
		demands[i].Accesses, demands[i].Updates = math.Round(d.Accesses*1000)/1000, math.Round(d.Updates*1000)/1000
	}
	return demands, err
}
