package record

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/protocol"
)

func TestTheOldestRecordingsGiveWayAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	// The clock was once far ahead, and a crash has left the last file unfinished.
	for _, name := range []string{"mast/000001_2099-01-01T00-00-00Z.mp4", "mast/000002_1970-01-01T00-00-00Z.mp4", "mast/000003_1970-01-01T00-01-00Z.mp4.part",
		"mast/interview.mp4", "deck/000001_1970-01-01T00-00-00Z.webm"} {
		name = filepath.Join(dir, "recordings", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, make([]byte, 100), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	var gone []string
	shelf := Shelf{GaveWay: func(r Recording) { gone = append(gone, r.Name) }}
	shelf.Use(dir, 450)
	f := shelf.next(protocol.Source{Name: "mast", Private: true}, ".mp4")
	if err := f.add([]byte("head"), make([]byte, 96)); err != nil {
		t.Fatal(err)
	}
	names, _ := fs.Glob(os.DirFS(dir), "recordings/*/*")
	if got := strings.Join(names, " "); !regexp.MustCompile(`^\S+deck/000001\S+ \S+/000002\S+ \S+/000003\S+mp4 \S+/000004\S+Z.private.mp4.part \S+interview.mp4$`).MatchString(got) {
		t.Errorf("the folder has %s", got)
	}
	if len(gone) != 1 || !strings.Contains(gone[0], "mast/000001") {
		t.Errorf("it reported %q", gone)
	}
	if err := f.add([]byte("head"), make([]byte, 400)); err == nil {
		t.Error("a file has outgrown the limit")
	}
	f.close()
}
