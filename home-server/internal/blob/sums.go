package blob

import (
	"hash/crc32"
	"io"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// checkedBytes is the size of the blocks of a piece that have a checksum each. Every stalled reader holds one.
	checkedBytes = 16 << 10
	// mostSummed pieces, which are up to 64 GiB of content, take up to 20 MB for their checksums.
	mostSummed = 16 << 10
)

// checksums are taken from bytes that have a piece's SHA-256. With them, any block of the
// piece can be checked alone, and many times faster.
type checksums struct {
	size   int64
	blocks []uint32
}

// Write takes in the next bytes of the piece.
func (c *checksums) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		filled := int(c.size % checkedBytes)
		if filled == 0 {
			c.blocks = append(c.blocks, 0)
		}
		n := min(len(rest), checkedBytes-filled)
		last := &c.blocks[len(c.blocks)-1]
		*last = crc32.Update(*last, crc32.IEEETable, rest[:n])
		c.size += int64(n)
		rest = rest[n:]
	}
	return len(p), nil
}

// match reports whether data, which are whole blocks, are those of the piece from start on.
func (c *checksums) match(data []byte, start int64) bool {
	for block := start / checkedBytes; len(data) > 0; block++ {
		n := min(len(data), checkedBytes)
		if crc32.ChecksumIEEE(data[:n]) != c.blocks[block] {
			return false
		}
		data = data[n:]
	}
	return true
}

// sumCache holds the checksums of pieces that were written or read lately.
type sumCache struct {
	mu      sync.RWMutex
	byPiece map[Name]*checksums
	summing singleflight.Group
}

func (c *sumCache) get(piece Name) *checksums {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byPiece[piece]
}

func (c *sumCache) put(piece Name, sums *checksums) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for random := range c.byPiece {
		if len(c.byPiece) < mostSummed {
			break
		}
		delete(c.byPiece, random)
	}
	if c.byPiece == nil {
		c.byPiece = map[Name]*checksums{}
	}
	// A site's name may be a part of a request's text, which would stay in memory with it.
	piece.Site = protocol.Site(strings.Clone(string(piece.Site)))
	c.byPiece[piece] = sums
}

// checksumsOf reads a piece's file to its end if they are not known, once for all who ask at the same time.
func (s *Store) checksumsOf(piece Name, file io.Reader) (*checksums, error) {
	if known := s.sums.get(piece); known != nil {
		return known, nil
	}
	made, err, _ := s.sums.summing.Do(s.name(piece.Site, piece.Digest), func() (any, error) {
		sums := &checksums{}
		err := s.verify(piece, file, sums)
		if err == nil {
			s.sums.put(piece, sums)
		}
		return sums, err
	})
	return made.(*checksums), err
}
