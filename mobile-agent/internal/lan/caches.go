package lan

import (
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/fieldcast/fieldcast/internal/cleaning"
	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
)

// A cache holds cacheBytes, of which each entry takes entryBytes beside its key and its value.
const cacheBytes, entryBytes = 16 << 20, 200

// caches keep what is made of files. The zero value is ready for use.
type caches struct {
	thumbnails cache[[]byte]
	plans      cache[cleaning.Plan]
	// planning is held by whoever makes a plan, which may take tens of megabytes.
	planning sync.Mutex
}

// thumbnail returns nothing for a picture that cannot be decoded.
func (c *caches) thumbnail(file *judged) ([]byte, error) {
	return c.thumbnails.get(file.key(), func() ([]byte, int, error) {
		small, undecodable := preview.Make(file, file.size)
		if _, unreadable := errors.AsType[*fs.PathError](undecodable); unreadable || errors.Is(undecodable, folder.ErrChanged) {
			return nil, 0, undecodable
		}
		return small, len(small), nil
	})
}

func (c *caches) plan(file *judged) (cleaning.Plan, error) {
	return c.plans.get(file.key(), func() (cleaning.Plan, int, error) {
		c.planning.Lock()
		defer c.planning.Unlock()
		plan, err := cleaning.Make(file.Name, file, file.size)
		return plan, plan.Bytes(), err
	})
}

// cache lets go of random entries when it is full.
type cache[V any] struct {
	making  singleflight.Group
	mu      sync.Mutex
	entries map[string]entry[V]
	bytes   int
}

type entry[V any] struct {
	value V
	bytes int
}

func (c *cache[V]) lookup(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, known := c.entries[key]
	return e.value, known
}

// get has create make a value that is lacking, once for all who ask at the same time.
func (c *cache[V]) get(key string, create func() (value V, bytes int, err error)) (V, error) {
	made, err, _ := c.making.Do(key, func() (any, error) {
		if value, known := c.lookup(key); known {
			return value, nil
		}
		value, bytes, err := create()
		if err == nil {
			c.put(key, entry[V]{value, entryBytes + len(key) + bytes})
		}
		return value, err
	})
	return made.(V), err
}

func (c *cache[V]) put(key string, e entry[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for random, old := range c.entries {
		if c.bytes+e.bytes <= cacheBytes {
			break
		}
		delete(c.entries, random)
		c.bytes -= old.bytes
	}
	if c.entries == nil {
		c.entries = map[string]entry[V]{}
	}
	c.entries[key] = e
	c.bytes += e.bytes
}
