package bucket

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/home-server/internal/postgres"
	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

func TestMain(m *testing.M) { rig.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestASweepFollowsThePagesAndTakesOnlyOldOrphans(t *testing.T) {
	cluster := rig.NewCluster(t)
	p := openPieces(t, cluster)
	put := func(site protocol.Site, text string) (blob.Name, string) {
		piece := blob.Name{Site: site, Digest: sha256.Sum256([]byte(text))}
		return piece, must(p.Put(piece, strings.NewReader(text), int64(len(text))))
	}
	const orphans = 1100 // A page has 1,000.
	var putting errgroup.Group
	putting.SetLimit(8)
	for i := range orphans {
		putting.Go(func() error { put("camp", fmt.Sprint(i)); return nil })
	}
	_ = putting.Wait()
	// These sort last. The first upload of the piece was never recorded.
	put("zone", "used")
	used, name := put("zone", "used")
	must(p.Catalog.Shared().Exec(`INSERT INTO pieces VALUES (?, ?, 4, ?)`, used.Site, used.Digest[:], name))
	must(0, cluster.Store.Put(p.prefix+"zone/notes.txt", []byte("an operator's")))

	must(0, p.Sweep(time.Now().Add(-time.Hour)))
	if left := len(cluster.Store.Objects(t, p.prefix)); left != orphans+4 {
		t.Errorf("a sweep has taken objects that may be on their way into the catalog: %d are left", left)
	}
	must(0, p.Sweep(time.Now().Add(time.Hour)))
	if left := cluster.Store.Objects(t, p.prefix); len(left) != 3 || string(must(p.Read(used))) != "used" {
		t.Errorf("the mark, the piece and the operator's file should be left, and %d are", len(left))
	}
}

// openPieces sets up a cluster's stores.
func openPieces(t *testing.T, cluster rig.Cluster) Pieces {
	for _, variable := range rig.StoreKeys {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	c := must(catalog.Connect(must(postgres.Parse(cluster.Database)), true, rand.Reader))
	t.Cleanup(func() { _ = c.Close() })
	must(c.NewMark(time.Time{}))
	return must(must(Parse(cluster.Blobs)).Of(t.Context(), c, false))
}

func TestASweepFreesWhatAVersionedBucketHasOnlyHidden(t *testing.T) {
	cluster := rig.NewCluster(t).InVersionedBucket()
	p := openPieces(t, cluster)
	hidden := must(p.Put(blob.Name{Site: "camp"}, strings.NewReader("a"), 1))
	must(0, p.removeVersion(t.Context(), hidden, ""))
	must(0, p.WriteFile("MARK", []byte("first")))
	must(0, p.WriteFile("MARK", []byte("second")))
	if versions := cluster.Versions(); len(versions) != 5 {
		t.Fatalf("the bucket should have kept everything, and has %q", versions)
	}
	must(0, p.Sweep(time.Now().Add(time.Hour)))
	if versions := cluster.Versions(); len(versions) != 2 || string(must(p.ReadFile("MARK"))) != "second" {
		t.Errorf("the format and the last mark should be left, and %q are", versions)
	}
}

func TestASweepSparesWhatARestoredCatalogDoesNotName(t *testing.T) {
	cluster := rig.NewCluster(t)
	p := openPieces(t, cluster)
	piece := blob.Name{Site: "camp"}
	must(p.Put(piece, strings.NewReader("a"), 1))
	must(pairing.Adopt(p.Catalog, p, nil))
	must(0, p.Sweep(time.Now().Add(time.Hour)))
	if _, err := p.Written(piece); err != nil {
		t.Error(err)
	}
}
