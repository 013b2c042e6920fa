package folder

import (
	"maps"
	"os"
	"slices"
	"testing"
)

func walk(t *testing.T, f *Folder, name string, ignore Patterns) (found map[string]File, skipped map[string]error) {
	t.Helper()
	found, skipped = map[string]File{}, map[string]error{}
	must(t, f.Walk(name, ignore, Visitor{
		Folder: func(string) {},
		File:   func(file File) { found[string(file.Path)] = file },
		Skip:   func(name string, cause error) { skipped[name] = cause },
	}))
	return found, skipped
}

func wantKeys[V any](t *testing.T, set map[string]V, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(set)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWalkLeavesOutWhatIsHidden(t *testing.T) {
	shown := []string{"index.html", ".well-known/security.txt", "a/_/b", "_notes", "a b/100% #1.txt", "地図.png", "tiles/14/4913/6021.png"}
	hidden := []string{".env", ".git/config", "a/.DS_Store", "a/.well-known/x", ".well-known/.x", "_/x", "a/Thumbs.db", "desktop.ini",
		"$RECYCLE.BIN/x", "~$report.docx", "index.html~", "#index.html#", "a/x.swp", "film.mp4.part", "x.TMP", "x.crdownload",
		"ignored/x", "a/x.bak", "state/key"}
	f := folderOf(t, nil)
	for _, name := range slices.Concat(shown, hidden) {
		write(t, f, name, "")
	}
	f, err := Open(f.Dir, f.join("state"))
	must(t, err)
	ignore := patterns(t, "ignored/", "*.bak")
	found, skipped := walk(t, f, "", ignore)
	wantKeys(t, found, shown...)
	wantKeys(t, skipped)
	for _, name := range hidden { // As when a notice names it.
		found, _ := walk(t, f, name, ignore)
		wantKeys(t, found)
	}
}

func TestPathsAreComposed(t *testing.T) {
	found, _ := walk(t, folderOf(t, map[string]string{"cafe\u0301": "abc"}), "", nil)
	if file := found["caf\u00e9"]; file.Name != "cafe\u0301" || file.Size != 3 {
		t.Errorf("found %+v", found)
	}
}

func TestAMissingFolderIsNotAnEmptyOne(t *testing.T) {
	f := folderOf(t, nil)
	must(t, os.Remove(f.Dir))
	for _, name := range []string{"", "a"} {
		if err := f.Walk(name, nil, Visitor{}); err == nil {
			t.Errorf("the walk of %q succeeded", name)
		}
	}
}
