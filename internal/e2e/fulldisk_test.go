package e2e

import (
	"archive/zip"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/rig"
)

const (
	diskIsFull  = "the disk is full; serving what is here, and taking no changes"
	diskHasRoom = "the disk has room again"
)

// expectFullOnce reads for some rounds of home's chores, none of which may add to the log.
func expectFullOnce(t *testing.T, readers audience, files tree) {
	t.Helper()
	rig.Eventually(t, "home tells of the full disk", func() bool {
		readers.expect(files)
		return len(readers.home.Events(diskIsFull)) > 0
	})
	for range 5 {
		time.Sleep(500 * time.Millisecond)
		readers.expect(files)
		readers.expectStatus(http.StatusOK, "")
	}
	told := readers.home.Events(diskIsFull)[0]
	if log := readers.home.Stderr(); strings.Count(log, "level=ERROR") != 1 || told["data"] != readers.home.Data || told["remedy"] == "" {
		t.Errorf("want one error with the path and the remedy, got:\n%s", log)
	}
}

func awaitRoom(t *testing.T, home *rig.Home) {
	t.Helper()
	rig.Eventually(t, "home finds room", func() bool { return len(home.Events(diskHasRoom)) == 1 })
}

func TestHomeServesOnAFullDiskAndRecovers(t *testing.T) {
	t.Parallel()
	for name, fill := range map[string]func(*rig.Home, rig.SmallDisk){
		"while running": func(_ *rig.Home, small rig.SmallDisk) { small.Fill() },
		"after a stop": func(home *rig.Home, small rig.SmallDisk) {
			home.Stop()
			small.Fill()
			home.Restart()
		},
		"after a kill": func(home *rig.Home, small rig.SmallDisk) {
			home.Kill()
			small.Fill()
			home.Restart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			small := rig.NewSmallDisk(t, 48<<20)
			f := &field{audience: audience{t, rig.StartHomeOn(t, filepath.Join(small.Dir, "home"))}, folder: t.TempDir()}
			f.agent = rig.Join(t, f.home.Invite("camp"))
			files, later := tree{"a.txt": []byte("a"), "b.bin": noise("b", 600_000)}, tree{"c.txt": []byte("c")}
			f.seed(files)
			fill(f.home, small)
			f.write(later)
			f.agent.Publish(f.folder)
			expectFullOnce(t, f.audience, files)
			small.Clear()
			awaitRoom(t, f.home)
			f.await(later)
			f.home.Run("check").OK(t)
		})
	}
}

func TestAFileIsWithdrawnAlthoughAnotherProgramHasFilledHomesDisk(t *testing.T) {
	t.Parallel()
	small := rig.NewSmallDisk(t, 96<<20)
	f := &field{audience: audience{t, rig.StartHomeOn(t, filepath.Join(small.Dir, "home"))}, folder: t.TempDir()}
	f.agent = rig.Join(t, f.home.Invite("camp"))
	f.seed(tree{"a.txt": []byte("a"), "names.txt": secretText})
	f.home.Stop()
	small.Fill()
	f.home.Restart()
	f.seed(tree{".fieldcast.toml": []byte("private = ['names.txt']")})
	f.expectStatus(http.StatusNotFound, "names.txt")
	if log := f.home.Stderr(); !strings.Contains(log, "the disk is full") || !strings.Contains(log, "free some space") {
		t.Errorf("the log says:\n%s", log)
	}
}

func TestAReleasedDirectoryIsServedOnAFullDisk(t *testing.T) {
	t.Parallel()
	small := rig.NewSmallDisk(t, 48<<20)
	archive := must(zip.OpenReader("testdata/format-2.zip"))
	defer archive.Close()
	must(0, os.CopyFS(small.Dir, archive))
	data, files := filepath.Join(small.Dir, "home"), tree{"index.html": []byte("second\n")}
	small.Fill()
	expectOutput(t, rig.Run(t, rig.HomeServer, "takedown", "camp", "--data", data), 1, "is full", "free some space")
	readers := audience{t, rig.StartHomeOn(t, data)}
	expectFullOnce(t, readers, files)
	readers.expectStatus(http.StatusNotFound, "notes/a.txt")
	small.Clear()
	awaitRoom(t, readers.home)
	readers.expect(files)
	readers.home.Run("check").OK(t)
}

func TestAMirrorAndUpStartOnAFullDisk(t *testing.T) {
	t.Parallel()
	small := rig.NewSmallDisk(t, 48<<20)
	f := &field{audience: audience{t, rig.StartHomeOn(t, filepath.Join(small.Dir, "home"))}, folder: t.TempDir()}
	f.agent = rig.Join(t, f.home.Invite("camp"))
	files := tree{"a.txt": []byte("a")}
	f.seed(files)
	mirror := audience{t, rig.StartHomeOn(t, filepath.Join(small.Dir, "mirror"), "--join", f.home.Invite("shelter", "--role", "mirror"))}
	mirror.await(files)
	mirror.home.Stop()
	f.home.Stop()
	small.Fill()
	mirror.home.Restart()
	expectFullOnce(t, mirror, files)

	rig.Binary(t, rig.NeighborServer)
	up := rig.Start(t, rig.HomeServer, "up", "127.0.0.1", "--data", f.home.Data, "--listen", f.home.HTTP, "--tls-listen", f.home.TLS,
		"--neighbor-listen", rig.FreeAddress(t), "--rtc-listen", rig.FreeAddress(t))
	f.await(files)
	small.Clear()
	rig.Eventually(t, "the neighbor is up too", func() bool { return strings.Contains(up.Stdout(), "Fieldcast is up") })
}

func TestANewHomeOnAFullDiskNamesTheRemedy(t *testing.T) {
	t.Parallel()
	small := rig.NewSmallDisk(t, 4<<20)
	small.Fill()
	expectOutput(t, startRefused(t, nil, "serve", "--data", small.Dir), 1, small.Dir, "free some space")
	small.Clear()
	rig.StartHomeOn(t, small.Dir)
}
