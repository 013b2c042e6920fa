package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

func fieldOn(t *testing.T, cluster rig.Cluster) *field {
	f := &field{audience: audience{t, cluster.StartNode()}, folder: t.TempDir()}
	f.agent = rig.Join(t, f.home.Invite("camp"))
	return f
}

func TestAClusterRefusesADatabaseThatIsNotItsBuckets(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t)
	f := fieldOn(t, cluster)
	early, late := tree{"early": noise("early", 5000)}, tree{"late": noise("late", 5000)}
	f.seed(early)
	f.home.Stop()
	earlier := cluster
	earlier.Database = cluster.CopyOfDatabase()
	f.home.Restart()
	f.seed(late)
	f.home.Stop()
	serve := func(c rig.Cluster) rig.Result { return startRefused(t, c.Env(), "serve", "--data", t.TempDir()) }
	run := func(c rig.Cluster, command string) rig.Result {
		return rig.StartEnv(t, c.Env(), rig.HomeServer, command).Result()
	}

	empty := rig.NewCluster(t)
	unused := empty.Blobs
	empty.Blobs = cluster.Blobs
	expectOutput(t, serve(empty), 1, "the database is empty", "home-server restore", "a prefix of its own")
	expectOutput(t, run(empty, "list"), 1, "no home server has run on it")
	elsewhere := cluster
	elsewhere.Blobs = unused
	expectOutput(t, serve(elsewhere), 1, "does not hold this home's content", "--confirm-loss")
	expectOutput(t, run(elsewhere, "check"), 1, "does not hold this home's content")

	expectOutput(t, serve(earlier), 1, "older than", "home-server restore")
	expectOutput(t, run(earlier, "check"), 1, "older than")
	run(earlier, "restore").OK(t)
	f.home = earlier.StartNode("--listen", f.home.HTTP, "--tls-listen", f.home.TLS)
	f.expectStatus(http.StatusServiceUnavailable, "early")
	f.agent.Once(f.folder).OK(t)
	f.await(late)
	f.expect(early)

	// A database can also go back in time under a node that runs.
	must(0, rig.Query(earlier.Database, `DELETE FROM fieldcast.marks`))
	expectOutput(t, f.home.Result(), 1, "older than")
}

func TestAClusterWorksBehindPgBouncerInSessionModeOnly(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t)
	pooled := cluster.BehindPgBouncer("session")
	f := fieldOn(t, pooled)
	other := audience{t, pooled.StartNode()}
	for _, text := range []string{"first", "second"} {
		files := tree{"a.txt": []byte(text)}
		f.seed(files)
		other.await(files)
	}
	f.home.Run("check").OK(t)
	expectOutput(t, startRefused(t, cluster.BehindPgBouncer("transaction").Env(), "serve", "--data", t.TempDir()), 1, "pool_mode to session")
}

func TestAVersionedBucketIsFreed(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t).InVersionedBucket()
	f := &field{audience: audience{t, cluster.StartNode("--keep", "1s", "--quota", "150kB")}, folder: t.TempDir()}
	f.agent = rig.Join(t, f.home.Invite("camp"))
	f.seed(tree{"a": noise("first", 100_000)})
	// The quota has the first version collected at once.
	f.seed(tree{"a": noise("second", 100_000)})
	rig.Eventually(t, "only the second version is left", func() bool {
		var pieces int
		for _, name := range cluster.Versions() {
			if strings.Contains(name, "/camp/") {
				pieces++
			}
		}
		return pieces == 1
	})
	f.home.Run("check").OK(t)
}
