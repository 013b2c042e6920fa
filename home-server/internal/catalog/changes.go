package catalog

import (
	"database/sql"
	"encoding/json"
	"hash/crc32"

	"github.com/fieldcast/fieldcast/home-server/internal/postgres"
	"github.com/fieldcast/fieldcast/protocol"
)

// Channel is where the processes of a cluster hear of each other's changes.
const Channel = "fieldcast_catalog"

// notice tells of a change that is committed.
type notice struct {
	// From is the process that made it.
	From string `json:"from"`
	// Paths are those of Site that have changed; "" stands for all. Without any, bytes have come.
	Site  string   `json:"site,omitempty"`
	Paths []string `json:"paths,omitempty"`
	// Ruled is a name whose standing may have changed, and Damaged says that it has lost content.
	Ruled   protocol.Name `json:"ruled,omitempty"`
	Damaged bool          `json:"damaged,omitzero"`
}

// Watcher is told of changes once they are committed, whichever process made them. It must not wait.
type Watcher struct {
	// Paths takes "" for all of a site's, and the site "" for all sites.
	Paths func(site protocol.Site, paths []protocol.Path)
	// Mirrors is called when those may have changed.
	Mirrors func()
	// Damaged is called with a site that has lost content.
	Damaged func(site protocol.Site)
}

// Watch sets the watcher. Call it before the catalog is shared between goroutines.
func (c *Catalog) Watch(w Watcher) { c.watcher = w }

// write runs a transaction on what belongs to a name.
func (c *Catalog) write(name protocol.Name, change func(*sql.Tx) error) error {
	defer c.changes.Add(1)
	return c.writeSites([]protocol.Site{protocol.Site(name)}, change)
}

// writeSites runs beside no other transaction on any of the sites. SQLite has but one writer anyway.
func (c *Catalog) writeSites(sites []protocol.Site, change func(*sql.Tx) error) error {
	if c.shared && len(sites) == 1 {
		// Waiting here, a busy site's transfers leave the connections to other sites.
		turn := &c.turns[crc32.ChecksumIEEE([]byte(sites[0]))%uint32(len(c.turns))]
		turn.Lock()
		defer turn.Unlock()
	}
	return c.db.Write(func(tx *sql.Tx) error {
		if c.shared {
			if err := postgres.Lock(tx, sites...); err != nil {
				return err
			}
		}
		return change(tx)
	})
}

// publish runs a transaction that changes what readers see. It names each such path to changed.
func (c *Catalog) publish(site protocol.Site, change func(tx *sql.Tx, changed func(key)) error) error {
	var paths []protocol.Path
	release := func() {}
	err := c.write(protocol.Name(site), func(tx *sql.Tx) error {
		if err := change(tx, func(k key) { paths = append(paths, k.path) }); err != nil {
			return err
		}
		release = c.cache.hold(site, paths)
		return c.tellPaths(tx, site, paths)
	})
	// A commit that was not answered may have happened.
	if release(); len(paths) > 0 {
		c.watcher.Paths(site, paths)
	}
	return err
}

func (c *Catalog) tellPaths(tx *sql.Tx, site protocol.Site, paths []protocol.Path) error {
	if !c.shared {
		return nil
	}
	n, size := notice{Site: string(site)}, 0
	for _, path := range paths {
		quoted, err := json.Marshal(path)
		if size += len(quoted) + 1; err == nil && size > postgres.Payload {
			err = c.tell(tx, n)
			n.Paths, size = nil, len(quoted)+1
		}
		if err != nil {
			return err
		}
		n.Paths = append(n.Paths, string(path))
	}
	return c.tell(tx, n)
}

// tell has the other processes of a cluster hear a notice, if tx commits.
func (c *Catalog) tell(tx *sql.Tx, n notice) error {
	if n.From = c.process; !c.shared {
		return nil
	}
	return postgres.Notify(tx, Channel, n)
}

// Hear takes what has come on Channel.
func (c *Catalog) Hear(payload []byte) error {
	var n notice
	if err := json.Unmarshal(payload, &n); err != nil || n.From == c.process {
		return err
	}
	return c.heed(n)
}

func (c *Catalog) heed(n notice) error {
	site, paths := protocol.Site(n.Site), []protocol.Path(nil)
	for _, path := range n.Paths {
		paths = append(paths, protocol.Path(path))
	}
	if n.Ruled != "" {
		if err := c.reread(n.Ruled); err != nil {
			return err
		}
		c.watcher.Mirrors()
		site, paths = protocol.Site(n.Ruled), []protocol.Path{""}
	}
	if c.cache.hold(site, paths)(); len(paths) > 0 {
		c.watcher.Paths(site, paths)
	}
	if n.Damaged {
		c.watcher.Damaged(site)
	}
	return nil
}

// CatchUp takes in whatever other processes may have changed.
func (c *Catalog) CatchUp() error {
	if err := c.load(`TRUE`); err != nil {
		return err
	}
	c.watcher.Mirrors()
	return c.heed(notice{Paths: []string{""}})
}
