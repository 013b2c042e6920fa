package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/internal/disk"
)

// SmallDisk is a file system in memory that can be filled.
type SmallDisk struct {
	// Dir is its root.
	Dir string
	t   testing.TB
}

// NewSmallDisk mounts one that lasts until the test ends. Where that is not allowed, it skips the test.
func NewSmallDisk(t testing.TB, bytes int) SmallDisk {
	t.Helper()
	dir := t.TempDir()
	mount := exec.CommandContext(t.Context(), "mount", "-t", "tmpfs", "-o", fmt.Sprint("size=", bytes), "tmpfs", dir)
	if out, err := mount.CombinedOutput(); err != nil {
		t.Skipf("this test needs to mount a tmpfs: %v: %s", err, strings.TrimSpace(string(out)))
	}
	t.Cleanup(func() { StartBinary(t, nil, "umount", "--lazy", dir).Result().OK(t) })
	return SmallDisk{Dir: dir, t: t}
}

func (d SmallDisk) filler() string { return filepath.Join(d.Dir, "filler") }

// Fill takes all the room that is left.
func (d SmallDisk) Fill() {
	d.t.Helper()
	file, err := os.OpenFile(d.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		d.t.Fatal(err)
	}
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if err := errors.Join(err, file.Close()); !disk.IsFull(err) {
		d.t.Fatal(err)
	}
}

// Clear gives back what Fill has taken.
func (d SmallDisk) Clear() {
	d.t.Helper()
	if err := os.Remove(d.filler()); err != nil {
		d.t.Fatal(err)
	}
}
