//go:build unix

package folder

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"testing"
)

func TestLinksAndSpecialFilesAreSkipped(t *testing.T) {
	outside := folderOf(t, map[string]string{"secret": "s"})
	f := folderOf(t, map[string]string{"plain": "", `back\slash`: "", "new\nline": ""})
	must(t, os.Symlink(".", f.join("loop")))
	must(t, os.Symlink(outside.Dir, f.join("out")))
	must(t, os.Symlink("nowhere", f.join("dangling")))
	must(t, syscall.Mkfifo(f.join("fifo"), 0o644))
	found, skipped := walk(t, f, "", nil)
	wantKeys(t, found, "plain")
	wantKeys(t, skipped, "loop", "out", "dangling", "fifo", `back\slash`, "new\nline")

	// Either may have taken a file's place since it was found.
	for _, name := range []string{"out/secret", "fifo"} {
		found, _ := walk(t, f, name, nil)
		wantKeys(t, found)
		if _, _, err := f.Open(name); err == nil {
			t.Errorf("%s was opened", name)
		}
	}
}

func TestAnUnreadableFolderIsReported(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read everything")
	}
	f := folderOf(t, map[string]string{"locked/a": "", "plain": ""})
	must(t, os.Chmod(f.join("locked"), 0))
	defer func() { must(t, os.Chmod(f.join("locked"), 0o755)) }()
	found, skipped := walk(t, f, "", nil)
	if wantKeys(t, found, "plain"); !errors.Is(skipped["locked"], fs.ErrPermission) {
		t.Errorf("skipped: %v", skipped)
	}
}

// Taking these for no rules would publish what is private.
func TestRulesThatCannotBeReadAreAFault(t *testing.T) {
	for kind, create := range map[string]func(name string) error{
		"dangling link": func(name string) error { return os.Symlink("nowhere", name) },
		"FIFO":          func(name string) error { return syscall.Mkfifo(name, 0o644) },
		"folder":        func(name string) error { return os.Mkdir(name, 0o755) },
	} {
		f := folderOf(t, nil)
		none := f.RulesStamp()
		must(t, create(f.join(RulesFile)))
		if _, err := f.Rules(); err == nil || f.RulesStamp() == none {
			t.Errorf("a %s: error %v, stamp %q", kind, err, f.RulesStamp())
		}
	}
}
