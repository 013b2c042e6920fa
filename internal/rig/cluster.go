package rig

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/fieldcast/fieldcast/internal/link"
)

// shared are the stores of all of a package's tests. The first that needs them starts them.
var shared struct {
	once     sync.Once
	ready    bool
	postgres Postgres
	seaweed  Seaweed
}

// Cluster is an empty database and a part of a bucket.
type Cluster struct {
	// Database and Blobs are the values of those flags.
	Database, Blobs string
	// Prefix begins the names of its objects in Store.
	Store  *Seaweed
	Prefix string

	bucket string
	t      testing.TB
}

// NewCluster returns one with no nodes.
func NewCluster(t testing.TB) Cluster {
	t.Helper()
	NeedConda(t, "weed", "seaweedfs")
	initdb(t)
	shared.once.Do(func() {
		shared.postgres.create(t)
		shared.seaweed.create(t)
		shared.ready = true
	})
	if !shared.ready {
		t.Fatal("the stores have failed to start for another test")
	}
	c := Cluster{Database: shared.postgres.NewDatabase(t), Store: &shared.seaweed, Prefix: rand.Text() + "/", bucket: bucket, t: t}
	c.Blobs = fmt.Sprintf("s3://%s/%s?endpoint=http://%s&region=us-east-1", bucket, c.Prefix, c.Store.Address)
	return c
}

// Through returns the cluster as a node sees it that reaches each store over a link.
func (c Cluster) Through(database, store *link.Link) Cluster {
	c.t.Helper()
	reroute := func(url *string, address string, over *link.Link) {
		port := OpenPort(c.t, over)
		port.Forward(address)
		*url = strings.Replace(*url, address, port.Addr(), 1)
	}
	reroute(&c.Database, shared.postgres.Address, database)
	reroute(&c.Blobs, c.Store.Address, store)
	return c
}

// Env names the cluster to any command.
func (c Cluster) Env() []string {
	return append([]string{"FIELDCAST_DATABASE=" + c.Database, "FIELDCAST_BLOBS=" + c.Blobs}, StoreKeys...)
}

// StartNode is StartHome for a node.
func (c Cluster) StartNode(flags ...string) *Home {
	c.t.Helper()
	node := startHome(c.t, c.Env(), c.t.TempDir(), flags)
	node.Cluster = &c
	return node
}

// InVersionedBucket returns the cluster with a new bucket, which keeps versions.
func (c Cluster) InVersionedBucket() Cluster {
	c.t.Helper()
	c.bucket = strings.ToLower(rand.Text())
	c.Blobs = strings.Replace(c.Blobs, bucket, c.bucket, 1)
	err := c.Store.client.MakeBucket(c.t.Context(), c.bucket, minio.MakeBucketOptions{})
	if err == nil {
		err = c.Store.client.EnableVersioning(c.t.Context(), c.bucket)
	}
	if err != nil {
		c.t.Fatal(err)
	}
	return c
}

// Versions returns the name of each version of its objects, and of each delete marker.
func (c Cluster) Versions() (names []string) {
	c.t.Helper()
	for version := range c.Store.client.ListObjectsIter(c.t.Context(), c.bucket, minio.ListObjectsOptions{Prefix: c.Prefix, Recursive: true, WithVersions: true}) {
		if version.Err != nil {
			c.t.Fatal(version.Err)
		}
		names = append(names, version.Key)
	}
	return names
}

// CopyOfDatabase returns the URL of a copy of its database, which no node may have open.
func (c Cluster) CopyOfDatabase() string {
	c.t.Helper()
	source, err := url.Parse(c.Database)
	if err != nil {
		c.t.Fatal(err)
	}
	name := "copy" + strings.ToLower(rand.Text())
	if err := Query(shared.postgres.url("postgres"), "CREATE DATABASE "+name+" TEMPLATE "+strings.TrimPrefix(source.Path, "/")); err != nil {
		c.t.Fatal(err)
	}
	return shared.postgres.url(name)
}
