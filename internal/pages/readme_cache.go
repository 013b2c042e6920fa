package pages

import (
	"crypto/sha256"
	"sync"
)

// keptReadmes bounds the cache, each of whose entries has at most readmeBytes.
const keptReadmes = 512

// readmeCache keeps rendered READMEs by the digest of their source.
type readmeCache struct {
	// rendering is held by the one reader that renders, so that others wait for its result and take no memory meanwhile.
	rendering sync.Mutex

	mu       sync.Mutex
	rendered map[[sha256.Size]byte]Readme
}

var readmes = readmeCache{rendered: map[[sha256.Size]byte]Readme{}}

func (c *readmeCache) get(source []byte) Readme {
	digest := sha256.Sum256(source)
	if readme, known := c.lookUp(digest); known {
		return readme
	}
	c.rendering.Lock()
	defer c.rendering.Unlock()
	readme, known := c.lookUp(digest)
	if !known {
		readme = renderToFit(source)
		c.keep(digest, readme)
	}
	return readme
}

func (c *readmeCache) lookUp(digest [sha256.Size]byte) (Readme, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	readme, known := c.rendered[digest]
	return readme, known
}

// keep makes room by forgetting any other.
func (c *readmeCache) keep(digest [sha256.Size]byte, readme Readme) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other := range c.rendered {
		if len(c.rendered) < keptReadmes {
			break
		}
		delete(c.rendered, other)
	}
	c.rendered[digest] = readme
}
