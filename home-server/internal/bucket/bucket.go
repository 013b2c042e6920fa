// Package bucket keeps a cluster's pieces in an object store that speaks S3.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/fieldcast/fieldcast/home-server/internal/outage"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// A request is made up to attempts times within patience. The agent or the reader tries again after that.
	attempts, patience = 3, time.Minute
	// mark is an object that tells a home's own store from any other. It holds format.
	mark, format = "FORMAT", "fieldcast home-store 1\n"
)

// homePart matches the folder that Open gives a home.
var homePart = regexp.MustCompile(`^[0-9a-f]{16}/$`)

// Bucket is safe for concurrent use.
type Bucket struct {
	outage.Switch
	client               *minio.Client
	name, prefix, region string
}

// Parse reads the value of --blobs, and the usual AWS variables.
func Parse(address string) (*Bucket, error) {
	if address == "" {
		return nil, errors.New("this needs the cluster's content too: give --blobs as its nodes have it")
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "s3" || u.Hostname() == "" || u.User != nil || u.Port() != "" {
		return nil, errors.New("--blobs is not of the form s3://BUCKET[/PREFIX][?endpoint=URL&region=NAME]; credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	query := u.Query()
	for option := range query {
		if option != "endpoint" && option != "region" {
			return nil, fmt.Errorf("--blobs has the option %q: it takes endpoint and region", option)
		}
	}
	b := &Bucket{name: u.Host, prefix: strings.TrimPrefix(strings.Trim(u.Path, "/")+"/", "/"),
		region: cmp.Or(query.Get("region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))}
	endpoint := strings.TrimRight(cmp.Or(query.Get("endpoint"), "s3.amazonaws.com"), "/")
	host, clear := strings.CutPrefix(strings.TrimPrefix(endpoint, "https://"), "http://")
	keys := credentials.NewEnvAWS()
	if value, _ := keys.GetWithContext(nil); value.AccessKeyID == "" || value.SecretAccessKey == "" {
		return nil, errors.New("--blobs needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if b.client, err = minio.New(host, &minio.Options{Creds: keys, Secure: !clear, Region: b.region, MaxRetries: attempts}); err != nil {
		return nil, fmt.Errorf("the endpoint of --blobs, %q, is not a bare URL: write it like https://s3.example.org:9000", endpoint)
	}
	b.Back()
	return b, nil
}

// Open makes b a home's own part of the bucket, so that several homes can share one. Unless
// that part is new, it must be there.
func (b *Bucket) Open(ctx context.Context, home protocol.Key, isNew bool) error {
	ctx, release := context.WithTimeout(ctx, patience)
	defer release()
	b.prefix += fmt.Sprintf("%x/", home[:8])
	found, err := b.get(ctx, mark, protocol.MaxPieceBytes)
	code := minio.ToErrorResponse(err).Code
	switch {
	case err == nil && string(found) != format:
		err = errors.New("it has a format that is newer than this program's: upgrade the program")
	case code != minio.NoSuchBucket && code != minio.NoSuchKey:
	case !isNew:
		err = errors.New("it does not hold this home's content: give --blobs as the other nodes have it; if that is lost, `home-server check --confirm-loss` has it sent again")
	default:
		if err = nil; code == minio.NoSuchBucket {
			err = b.client.MakeBucket(ctx, b.name, minio.MakeBucketOptions{Region: b.region})
		}
		// Another node may just have made the bucket.
		if failure := b.put(ctx, mark, strings.NewReader(format), int64(len(format))); failure != nil {
			err = cmp.Or(err, failure)
		} else {
			err = nil
		}
	}
	return b.unusable(err)
}

// unusable names the bucket in an error, unless that is nil.
func (b *Bucket) unusable(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return fmt.Errorf("cannot use the bucket %s at %s: %w", b.name, b.client.EndpointURL().Host, err)
	}
	return nil
}

// Probe fails unless the store answers.
func (b *Bucket) Probe(ctx context.Context) error {
	_, err := b.client.StatObject(ctx, b.name, b.prefix+mark, minio.StatObjectOptions{})
	return err
}

// put is one request, since a piece is smaller than the least part of a multipart upload. The store checks its MD5.
func (b *Bucket) put(ctx context.Context, object string, data io.ReadSeeker, size int64) error {
	_, err := b.client.PutObject(ctx, b.name, b.prefix+object, data, size, minio.PutObjectOptions{DisableMultipart: true, SendContentMd5: true})
	return err
}

func (b *Bucket) get(ctx context.Context, object string, limit int64) ([]byte, error) {
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+object, minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, limit))
}

// HoldsAHome reports whether any home has its part in the bucket. Call it before Open.
func (b *Bucket) HoldsAHome(ctx context.Context) (bool, error) {
	ctx, release := context.WithTimeout(ctx, patience)
	defer release()
	for found := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix}) {
		if minio.ToErrorResponse(found.Err).Code == minio.NoSuchBucket {
			return false, nil
		}
		if found.Err != nil {
			return false, b.unusable(found.Err)
		}
		if homePart.MatchString(strings.TrimPrefix(found.Key, b.prefix)) {
			return true, nil
		}
	}
	return false, b.unusable(ctx.Err())
}
