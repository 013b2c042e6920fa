package statedir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

var format = Format{Program: "mobile-agent", Version: 2, Flag: "--state"}

func TestNewDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "deep", "state")
	if err := format.Check(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("before it exists: %v", err)
	}
	if err := errors.Join(format.Prepare(dir), format.Prepare(dir), format.Check(dir)); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(filepath.Join(dir, "FORMAT")); string(text) != "fieldcast mobile-agent 2\n" {
		t.Errorf("FORMAT holds %q", text)
	}
	if info, _ := os.Stat(dir); runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("its mode is %s", info.Mode())
	}
	later := format
	later.Version++
	if err := later.Check(dir); err != nil {
		t.Errorf("a later release cannot open it: %v", err)
	}
}

func TestForeignDirectoryIsLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		"fieldcast mobile-agent 3\n": "upgrade mobile-agent",
		"fieldcast home-server 1\n":  "belongs to home-server: name another directory with --state",
		"A4, landscape":              "not Fieldcast's",
		"":                           "not Fieldcast's",
	} {
		dir := t.TempDir()
		name := filepath.Join(dir, "FORMAT")
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := format.Lock(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
		entries, _ := os.ReadDir(dir)
		if after, _ := os.ReadFile(name); string(after) != text || len(entries) != 1 {
			t.Errorf("%q became %q, among %v", text, after, entries)
		}
		for _, notADirectory := range []string{name, ""} {
			if err := format.Prepare(notADirectory); err == nil || !strings.Contains(err.Error(), "--state") {
				t.Errorf("Prepare(%q): %v", notADirectory, err)
			}
		}
	}
}

func TestOneHolderAtATime(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		unlock, err := format.Lock(dir)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := format.Lock(dir); !errors.Is(err, ErrLocked) {
			t.Errorf("a second holder got %v", err)
		}
		unlock()
	}
}

func TestDefaultFollowsXDG(t *testing.T) {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		t.Skip("this system has its own convention")
	}
	for _, c := range []struct{ home, xdg, want string }{
		{"/home/ana", "", "/home/ana/.local/share/fieldcast/mobile-agent"},
		{"", "/data", "/data/fieldcast/mobile-agent"},
		{"", "", ""},
	} {
		t.Setenv("HOME", c.home)
		t.Setenv("XDG_DATA_HOME", c.xdg)
		if got := format.Default(); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
