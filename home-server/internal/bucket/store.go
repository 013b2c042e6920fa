package bucket

import (
	"bytes"
	"context"
	"io/fs"
	"math"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
)

const (
	// filePatience bounds a request for a small file. A node writes its last mark after its context has ended.
	filePatience = 10 * time.Second
	// skew is how far the store's clock may be ahead of a node's.
	skew = time.Minute
)

func (b *Bucket) String() string { return "s3://" + b.name + "/" + b.prefix }

// ReadFile implements pairing.Store.
func (p Pieces) ReadFile(name string) ([]byte, error) {
	ctx, finish := p.Bound(context.WithoutCancel(p.Context), filePatience)
	data, err := p.get(ctx, name, math.MaxInt64)
	err = finish(err)
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, fs.ErrNotExist
	}
	return data, err
}

// WriteFile implements pairing.Store. In a versioned bucket, the daily sweep removes what it replaces.
func (p Pieces) WriteFile(name string, data []byte) error {
	ctx, finish := p.Bound(context.WithoutCancel(p.Context), filePatience)
	return finish(p.put(ctx, name, bytes.NewReader(data), int64(len(data))))
}

// Walk implements pairing.Store. It passes over the objects that the catalog has let go.
func (p Pieces) Walk(visit func(blob.Name) error) error {
	// The iterator follows the pages, of 1,000 names each.
	for found := range p.client.ListObjectsIter(p.Context, p.name, minio.ListObjectsOptions{Prefix: p.prefix, Recursive: true}) {
		if found.Err != nil {
			return found.Err
		}
		name := strings.TrimPrefix(found.Key, p.prefix)
		piece, isPiece := parseObject(name)
		if !isPiece {
			continue
		}
		trashed, err := p.Catalog.InTrash(name)
		if err == nil && !trashed {
			err = visit(piece)
		}
		if err != nil {
			return err
		}
	}
	return p.Context.Err()
}

// Written implements pairing.Store.
func (p Pieces) Written(piece blob.Name) (time.Time, error) {
	ctx, finish := p.Bound(p.Context, patience)
	for found := range p.client.ListObjectsIter(ctx, p.name, minio.ListObjectsOptions{Prefix: p.prefix + object(piece, ""), Recursive: true}) {
		return found.LastModified.Add(-skew), finish(found.Err)
	}
	if err := finish(ctx.Err()); err != nil {
		return time.Time{}, err
	}
	return time.Time{}, fs.ErrNotExist
}

// Remedy implements pairing.Store.
func (Pieces) Remedy(problem pairing.Problem) string {
	if problem == pairing.MissingContent {
		return "finish copying the bucket; if its content is lost, `home-server check --confirm-loss` has it sent again"
	}
	return "check --database; if it was put back from a dump or to an earlier time, stop all nodes and run `home-server restore` with --database and --blobs"
}
