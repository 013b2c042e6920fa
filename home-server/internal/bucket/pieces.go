package bucket

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/protocol"
)

// Pieces is a bucket with the catalog that names its objects: SITE/DIGEST.RANDOM.
type Pieces struct {
	*Bucket
	Catalog *catalog.Catalog
	// Context ends the requests under way.
	Context context.Context
}

// Of opens the bucket for a cluster's catalog, whose requests last until ctx ends. With lost,
// it takes a bucket that does not hold the home's content.
func (b *Bucket) Of(ctx context.Context, c *catalog.Catalog, lost bool) (Pieces, error) {
	stocked, err := c.Stocked()
	if err == nil {
		err = b.Open(ctx, c.Home, !stocked || lost)
	}
	if err == nil && !stocked {
		err = c.Stock()
	}
	return Pieces{b, c, ctx}, err
}

func object(piece blob.Name, suffix string) string {
	return string(piece.Site) + "/" + piece.Digest.String() + "." + suffix
}

// parseObject returns the piece that an object holds, if it is named like one.
func parseObject(name string) (piece blob.Name, isPiece bool) {
	site, rest, _ := strings.Cut(name, "/")
	digest, _, _ := strings.Cut(rest, ".")
	piece.Site = protocol.Site(site)
	err := piece.Digest.UnmarshalText([]byte(digest))
	return piece, err == nil
}

// Put implements blob.Remote.
func (p Pieces) Put(piece blob.Name, data io.ReadSeeker, size int64) (string, error) {
	ctx, finish := p.Bound(p.Context, patience)
	name := object(piece, strings.ToLower(rand.Text()))
	return name, finish(p.put(ctx, name, data, size))
}

// Read implements blob.Remote.
func (p Pieces) Read(piece blob.Name) (data []byte, err error) {
	name, err := p.Catalog.Object(piece)
	if err == nil {
		ctx, finish := p.Bound(p.Context, patience)
		data, err = p.get(ctx, name, protocol.MaxPieceBytes+1)
		err = finish(err)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && minio.ToErrorResponse(err).Code != minio.NoSuchKey {
		return nil, fmt.Errorf("cannot read from the store: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", object(piece, "*"), blob.ErrDamaged)
	}
	if sha256.Sum256(data) != piece.Digest {
		return nil, fmt.Errorf("%s %w", object(piece, "*"), blob.ErrAltered)
	}
	return data, nil
}

// Migrate uploads a piece under the name that a migration gives it, unless an earlier try has.
func (b *Bucket) Migrate(ctx context.Context, piece blob.Name, data []byte) error {
	ctx, release := context.WithTimeout(ctx, patience)
	defer release()
	name := object(piece, catalog.Migrated)
	if found, err := b.client.StatObject(ctx, b.name, b.prefix+name, minio.StatObjectOptions{}); err == nil && found.Size == int64(len(data)) {
		return nil
	}
	return b.put(ctx, name, bytes.NewReader(data), int64(len(data)))
}
