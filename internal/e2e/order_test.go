package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// expectArrivals waits for the files, and fails if it sees one served before
// another that should precede it. Those not named in order should come last.
func (f *field) expectArrivals(files tree, order ...string) {
	f.t.Helper()
	rest := slices.DeleteFunc(files.paths(), func(path string) bool { return slices.Contains(order, path) })
	rig.Eventually(f.t, "they arrive in the order "+strings.Join(order, ", "), func() bool {
		// Looking from the last to the first makes the verdict free of timing.
		early := slices.DeleteFunc(slices.Clone(rest), func(path string) bool { return !f.serves(path, files[path]) })
		for _, path := range slices.Backward(order) {
			if f.serves(path, files[path]) {
				early = append(early, path)
			} else if len(early) > 0 {
				f.t.Fatalf("%s arrived before %s", strings.Join(early, ", "), path)
			}
		}
		return len(early) == len(files)
	})
}

func TestFileThatPeopleReadArrivesFirst(t *testing.T) {
	t.Parallel()
	const size = 300_000
	// Neither the first nor the last by name or by time of change.
	const popular = "5.bin"
	edition := func(name string) tree {
		files := tree{}
		for i := range 8 {
			files[fmt.Sprint(i+1, ".bin")] = noise(fmt.Sprint(name, i), size)
		}
		return files
	}
	changed := edition("second")
	for name, change := range map[string]func(f *field){
		"read while the agent runs": func(f *field) {
			f.agent.Publish(f.folder)
			f.awaitFreshness(popular, "current")
			f.read(popular, 20)
			f.write(changed)
		},
		"read while the agent is away": func(f *field) {
			f.read(popular, 20)
			f.write(changed)
			f.home.Stop()
			f.home.Restart()
			f.agent.Publish(f.folder)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newField(t)
			f.seed(edition("first"))
			f.uplink.SetRate(3 * size)
			change(f)
			f.expectArrivals(changed, popular)
			f.expect(changed)
		})
	}
}

func TestEachOrder(t *testing.T) {
	t.Parallel()
	// In the order in which they change, which is not that of their names.
	changes := []struct {
		path        string
		size, reads int
	}{{"unread", 400_000, 0}, {"small", 300_000, 20}, {"large", 900_000, 30}}
	for order, want := range map[string][]string{
		"fifo":        {"unread", "small", "large"},
		"au":          {"large", "small", "unread"},
		"au-per-byte": {"small", "large", "unread"},
	} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			f := newField(t)
			f.seed(tree{"unread": []byte("1"), "small": []byte("2"), "large": []byte("3")})
			f.uplink.Cut()
			f.uplink.SetRate(1_000_000)
			f.agent.Publish(f.folder, "--order", order, "--connections", "1")
			files := tree{}
			for _, c := range changes {
				f.read(c.path, c.reads)
				files[c.path] = noise(c.path, c.size)
				f.write(tree{c.path: files[c.path]})
				f.awaitPending(len(files))
			}
			f.uplink.Restore()
			f.expectArrivals(files, want...)
		})
	}
}
