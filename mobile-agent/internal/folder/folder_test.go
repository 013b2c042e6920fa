package folder

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folderOf(t *testing.T, files map[string]string) *Folder {
	t.Helper()
	f, err := Open(t.TempDir(), "")
	must(t, err)
	for name, content := range files {
		write(t, f, name, content)
	}
	return f
}

func write(t *testing.T, f *Folder, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(f.join(name)), 0o755))
	must(t, os.WriteFile(f.join(name), []byte(content), 0o644))
}

func TestOpenNamesTheFault(t *testing.T) {
	f := folderOf(t, map[string]string{"file": "", "state/key": ""})
	for name, want := range map[string]string{"absent": "does not exist", "file": "not a folder", "state": "is the state directory"} {
		if _, err := Open(f.join(name), f.join("state")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", name, err, want)
		}
	}
}

func TestSumIsOfTheFileAsFound(t *testing.T) {
	for later, want := range map[string]error{"one two three": nil, "ONE TWO": ErrChanged, "one": ErrChanged,
		"one two" + strings.Repeat(" and more", 1e6): ErrChanged} {
		f := folderOf(t, map[string]string{"log": "one two"})
		must(t, os.Chtimes(f.join("log"), time.Time{}, time.Unix(1e9, 0)))
		found, _ := walk(t, f, "log", nil)
		write(t, f, "log", later)
		whole, head, err := f.Sum(t.Context(), found["log"], 3, io.Discard)
		if !errors.Is(err, want) {
			t.Errorf("now %.20q: %v, want %v", later, err, want)
		}
		if want == nil && (whole != sha256.Sum256([]byte("one two")) || head != sha256.Sum256([]byte("one"))) {
			t.Errorf("now %q: digests %s and %s", later, whole, head)
		}
	}
}

func TestSpellTakesOnlyWhatIsListed(t *testing.T) {
	f := folderOf(t, map[string]string{"maps/Camp.png": ""})
	must(t, os.Symlink("maps", f.join("link")))
	for path, want := range map[protocol.Path]string{"maps/Camp.png": "maps/Camp.png", "maps/camp.png": "", "maps/none": "", "link/Camp.png": ""} {
		if got := f.Spell(path); got != want {
			t.Errorf("%s is spelt %q, want %q", path, got, want)
		}
	}
}
