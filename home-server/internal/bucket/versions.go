package bucket

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/minio/minio-go/v7"
)

// mostVersions bounds those of one object that Remove deletes. A PUT that is tried again can leave several.
const mostVersions = attempts + 1

// Remove frees an object, and succeeds for one that is gone already. In a versioned bucket a
// plain deletion would only hide the object, so each version is deleted by its ID.
func (b *Bucket) Remove(ctx context.Context, object string) error {
	ctx, release := context.WithTimeout(ctx, patience)
	defer release()
	for range mostVersions {
		found, err := b.client.StatObject(ctx, b.name, b.prefix+object, minio.StatObjectOptions{})
		if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
			return nil
		}
		if err != nil {
			return err
		}
		if err := b.removeVersion(ctx, object, found.VersionID); err != nil || found.VersionID == "" {
			return err
		}
	}
	return nil
}

// removeVersion takes the empty ID for a bucket without versions.
func (b *Bucket) removeVersion(ctx context.Context, object, id string) error {
	ctx, release := context.WithTimeout(ctx, patience)
	defer release()
	return b.client.RemoveObject(ctx, b.name, b.prefix+object, minio.RemoveObjectOptions{VersionID: id})
}

// Versioned reports whether the bucket keeps versions. It fails if they could never be freed.
func (b *Bucket) Versioned(ctx context.Context) (bool, error) {
	ctx, release := context.WithTimeout(ctx, patience)
	defer release()
	probe := "PROBE." + rand.Text()
	stored, err := b.client.PutObject(ctx, b.name, b.prefix+probe, strings.NewReader("probe"), int64(len("probe")),
		minio.PutObjectOptions{DisableMultipart: true, SendContentMd5: true})
	if err != nil {
		return false, fmt.Errorf("cannot write to %s: %w", b, err)
	}
	versioned := stored.VersionID != ""
	err = b.removeVersion(ctx, probe, stored.VersionID)
	if err != nil && versioned {
		return true, fmt.Errorf("the bucket %s keeps versions, and they cannot be deleted (%w), so nothing would ever be freed: "+
			"allow the key s3:DeleteObjectVersion and s3:ListBucketVersions, and use a bucket without Object Lock", b.name, err)
	}
	if err != nil {
		return false, fmt.Errorf("cannot delete from %s (%w), so nothing would ever be freed: allow the key s3:DeleteObject", b, err)
	}
	return versioned, nil
}
