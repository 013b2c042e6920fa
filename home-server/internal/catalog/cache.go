package catalog

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fieldcast/fieldcast/protocol"
)

// cachedPaths bounds the memory of lookups to about 10 MB for usual paths.
const cachedPaths = 50_000

// cache remembers lookups, so that a hot read makes no database call. It never holds anything
// older than what this process has written: a path is left out of it from before a change
// commits until afterwards. What others write leaves it when their notice comes.
type cache struct {
	mu        sync.RWMutex
	resources map[key]Resource
	// writers counts the changes under way to each site. changed closes when any ends.
	writers map[protocol.Site]int
	changed chan struct{}
	// editions counts the changes of each site, and under "" those of all.
	editions map[protocol.Site]int64
	// siteChanges counts the changes that concern a whole site. Each outdates tenants.
	siteChanges atomic.Int64
	tenants     tenantCache
}

func (c *cache) init() {
	c.resources, c.changed = map[key]Resource{}, make(chan struct{})
	c.writers, c.editions = map[protocol.Site]int{}, map[protocol.Site]int64{}
}

func (c *cache) edition(site protocol.Site) int64 { return c.editions[site] + c.editions[""] }

func (c *cache) get(k key, load func() (Resource, error)) (Resource, error) {
	c.mu.RLock()
	r, hit := c.resources[k]
	if hit {
		c.mu.RUnlock()
		return r, nil
	}
	before := c.edition(k.site)
	c.mu.RUnlock()
	r, err := load()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || c.writers[k.site]+c.writers[""] > 0 || c.edition(k.site) != before {
		return r, err
	}
	for random := range c.resources {
		if len(c.resources) < cachedPaths {
			break
		}
		delete(c.resources, random)
	}
	// A part of a request's text would keep all of that in memory.
	c.resources[key{protocol.Site(strings.Clone(string(k.site))), protocol.Path(strings.Clone(string(k.path)))}] = r
	return r, nil
}

// hold keeps a site's paths out of the cache until release.
func (c *cache) hold(site protocol.Site, paths []protocol.Path) (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, path := range paths {
		if path != "" {
			delete(c.resources, key{site, path})
		} else {
			maps.DeleteFunc(c.resources, func(k key, _ Resource) bool { return site == "" || k.site == site })
		}
	}
	c.writers[site] += len(paths)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.writers[site] -= len(paths); c.writers[site] == 0 {
			delete(c.writers, site)
		}
		if len(paths) > 0 {
			c.editions[site]++
		}
		if slices.Contains(paths, "") {
			c.siteChanges.Add(1)
		}
		close(c.changed)
		c.changed = make(chan struct{})
	}
}

// Changed returns a channel that closes after the next change to what readers see.
func (c *Catalog) Changed() <-chan struct{} {
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	return c.cache.changed
}

// Edition grows after each change to which files of a site readers see, or to their versions.
func (c *Catalog) Edition(site protocol.Site) int64 {
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	return c.cache.edition(site)
}
