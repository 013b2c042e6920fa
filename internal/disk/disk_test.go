package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

var errFull = errors.New("disk full")

// faulty records the steps that make a file durable, and fails one of them.
type faulty struct {
	OS
	failAt string
	steps  []string
}

func (f *faulty) step(name string, do func() error) error {
	f.steps = append(f.steps, name)
	if name == f.failAt {
		return errFull
	}
	return do()
}

func (f *faulty) Create(name string) (File, error) {
	file := &faultyFile{fs: f}
	return file, f.step("create", func() (err error) { file.File, err = f.OS.Create(name); return err })
}

func (f *faulty) Rename(from, to string) error {
	return f.step("rename", func() error { return f.OS.Rename(from, to) })
}

func (f *faulty) SyncDir(name string) error {
	return f.step("sync directory", func() error { return f.OS.SyncDir(name) })
}

type faultyFile struct {
	File
	fs *faulty
}

func (f *faultyFile) Sync() error { return f.fs.step("sync", f.File.Sync) }

func (f *faultyFile) Close() error {
	err := f.File.Close()
	return f.fs.step("close", func() error { return err })
}

// expectOnly checks that name has the content want, and no other file beside it.
func expectOnly(t *testing.T, name, want string) {
	t.Helper()
	entries, _ := os.ReadDir(filepath.Dir(name))
	if got, err := os.ReadFile(name); err != nil || string(got) != want || len(entries) != 1 {
		t.Errorf("found %q, %v, among %v; want only %q", got, err, entries, want)
	}
}

func TestCommitFailedAtEachStep(t *testing.T) {
	steps := []string{"create", "sync", "close", "rename", "sync directory"}
	for _, failAt := range append(steps, "none") {
		t.Run(failAt, func(t *testing.T) {
			name := filepath.Join(t.TempDir(), "file")
			if err := Replace(name, []byte("old")); err != nil {
				t.Fatal(err)
			}
			storage := &faulty{failAt: failAt}
			temp, err := NewTemp(storage, filepath.Dir(name))
			if err == nil {
				_, _ = temp.Write([]byte("new"))
				err = temp.Commit(name)
			}
			if errors.Is(err, errFull) != (failAt != "none") {
				t.Errorf("got %v", err)
			}
			if failAt != "none" && failAt != "sync directory" {
				expectOnly(t, name, "old")
				return
			}
			expectOnly(t, name, "new")
			if !slices.Equal(storage.steps, steps) {
				t.Errorf("the steps were %q", storage.steps)
			}
		})
	}
}

func TestReplaceIsPrivateAndDiscardLeavesNothing(t *testing.T) {
	name := filepath.Join(t.TempDir(), "secret")
	if err := errors.Join(os.WriteFile(name, []byte("longer and public"), 0o644), Replace(name, []byte("key"))); err != nil {
		t.Fatal(err)
	}
	temp, err := NewTemp(OS{}, filepath.Dir(name))
	if err != nil {
		t.Fatal(err)
	}
	temp.Discard()
	expectOnly(t, name, "key")
	if info, _ := os.Stat(name); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %s", info.Mode())
	}
	if _, err := (OS{}).Create(name); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Create over it: %v", err)
	}
}
