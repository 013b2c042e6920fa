// Package statedir guards the directory in which a program keeps its state: whose
// it is, which format it has, and that one process at a time runs on it.
package statedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/fieldcast/fieldcast/internal/disk"
)

// Format names a program's directory layout. Version covers every file in it;
// databases also carry a schema version of their own.
type Format struct {
	Program string
	Version int
	// Flag is how users name another directory.
	Flag string
}

// ErrLocked says that another process runs on the directory.
var ErrLocked = errors.New("already running")

// Default returns the usual per-user directory for f.
func (f Format) Default() string {
	base, err := os.UserConfigDir() // Application Support, or AppData
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" {
		if base, err = os.Getenv("XDG_DATA_HOME"), nil; base == "" {
			base, err = os.UserHomeDir()
			base = filepath.Join(base, ".local", "share")
		}
	}
	if err != nil {
		return ""
	}
	return filepath.Join(base, "fieldcast", f.Program)
}

// Check fails unless dir has format f or an earlier version of it. For a
// directory that was never set up the error matches fs.ErrNotExist.
func (f Format) Check(dir string) error {
	if dir == "" {
		return fmt.Errorf("this user has no home directory: name a directory with %s", f.Flag)
	}
	text, err := os.ReadFile(filepath.Join(dir, "FORMAT"))
	if err != nil {
		return fmt.Errorf("cannot read %s (%w): check %s", dir, errors.Unwrap(err), f.Flag)
	}
	var found Format
	if _, err := fmt.Sscanf(string(text), "fieldcast %s %d", &found.Program, &found.Version); err != nil {
		return fmt.Errorf("the FORMAT file in %s is not Fieldcast's: name another directory with %s", dir, f.Flag)
	}
	switch {
	case found.Program != f.Program:
		return fmt.Errorf("%s belongs to %s: name another directory with %s", dir, found.Program, f.Flag)
	case found.Version > f.Version:
		return fmt.Errorf("%s has format %d, newer than this program's %d: upgrade %s", dir, found.Version, f.Version, f.Program)
	}
	return nil
}

// Prepare is Check, but sets up a directory that is new.
func (f Format) Prepare(dir string) error {
	err := f.Check(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err = os.MkdirAll(dir, 0o700); err == nil {
		err = disk.Replace(filepath.Join(dir, "FORMAT"), fmt.Appendf(nil, "fieldcast %s %d\n", f.Program, f.Version))
	}
	if err != nil {
		return fmt.Errorf("cannot set up %s (%w): name another directory with %s", dir, err, f.Flag)
	}
	return nil
}

// Lock prepares dir and claims it until unlock is called or the process ends.
func (f Format) Lock(dir string) (unlock func(), err error) {
	if err := f.Prepare(dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s (%w): name another directory with %s", dir, err, f.Flag)
	}
	if !locked {
		return nil, fmt.Errorf("%s is %w on %s: stop it, or name another directory with %s", f.Program, ErrLocked, dir, f.Flag)
	}
	return func() { _ = lock.Close() }, nil
}
