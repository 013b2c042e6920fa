package intake

import (
	"fmt"
	"os"
	"testing"
	"time"
)

func TestWhichDeletionsAreHeld(t *testing.T) {
	for _, c := range []struct {
		kept, gone int
		held       bool
	}{{0, 1, true}, {1, 8, false}, {5, 5, false}, {4, 6, true}} {
		t.Run(fmt.Sprintf("%d of %d", c.gone, c.kept+c.gone), func(t *testing.T) {
			inField(t, func(f *field) {
				f.fill("kept", c.kept)
				f.fill("gone", c.gone)
				f.start()
				for i := range c.gone { // As slowly as on a memory stick.
					f.remove(fmt.Sprint("gone/", i))
					f.pass(atOnce / 2)
				}
				if f.pass(2 * rescanEvery); c.held {
					f.wantCounts(c.kept+c.gone, int64(c.gone))
					f.wantWarnings(1, "--confirm-deletions")
				} else {
					f.wantCounts(c.kept, 0)
				}
			})
		})
	}
}

func TestADriveThatComesBackChangesNothing(t *testing.T) {
	inField(t, func(f *field) {
		f.fill("a", 3)
		f.start()
		before := f.file("a/0").Version
		f.remove("a")
		f.pass(settle)
		f.wantCounts(3, 3)
		f.fill("a", 3)
		f.pass(settle)
		if f.wantCounts(3, 0); f.file("a/0").Version != before {
			f.Error("an unchanged file got a new version")
		}
	})
}

func TestAMissingFolderIsAProblemNotADeletion(t *testing.T) {
	inField(t, func(f *field) {
		f.fill("a", 3)
		f.start()
		f.remove("")
		f.pass(2 * rescanEvery)
		f.wantCounts(3, 0)
		f.wantWarnings(1, "cannot read the folder")
		f.fill("a", 4)
		f.pass(settle)
		f.wantCounts(4, 0)
		if view, _ := f.View(); view.Problem != nil || !view.Idle {
			f.Errorf("%+v", view)
		}
	})
}

func TestTheWrongFolderIsHeldAndAConfirmationCountsOnce(t *testing.T) {
	inField(t, func(f *field) {
		f.fill("right", 10)
		f.start()
		f.stop()
		f.remove("right")
		f.fill("wrong", 30)
		f.start()
		f.start()
		f.wantCounts(40, 10)
		f.start(func(in *Intake) { in.ConfirmDeletions = true })
		f.wantCounts(30, 0)
		f.remove("wrong")
		f.pass(settle)
		f.wantCounts(30, 30)
	})
}

func TestAMoveIsNoDeletion(t *testing.T) {
	inField(t, func(f *field) {
		f.fill("a", 12)
		f.write("a/film", string(make([]byte, largeFile)))
		f.start()
		f.move("a", "b")
		f.pass(settle)
		f.wantCounts(13, 0)
		f.stop()
		f.move("b", "c")
		f.start()
		f.wantCounts(13, 0)
		f.wantContent("c/0", "a0")
	})
}

func TestAFolderOfRotatingSegmentsStaysSmall(t *testing.T) {
	const window = 12
	inField(t, func(f *field) {
		f.fill("hls", window)
		f.start()
		for i := range 60 {
			f.write(fmt.Sprint("hls/", i+window), fmt.Sprint("hls", i+window))
			f.remove(fmt.Sprint("hls/", i))
			if f.pass(600 * time.Millisecond); len(f.files()) > 2*window {
				f.Fatalf("%d files are published", len(f.files()))
			}
		}
		f.pass(settle)
		f.wantCounts(window, 0)
	})
}

func TestAnUnreadableFolderIsNoDeletion(t *testing.T) {
	if os.Geteuid() <= 0 {
		t.Skip("permissions do not bind this user")
	}
	inField(t, func(f *field) {
		f.fill("open", 1)
		f.fill("locked", 1)
		f.start()
		f.must(os.Chmod(f.path("locked"), 0))
		defer func() { f.must(os.Chmod(f.path("locked"), 0o755)) }()
		f.pass(3 * rescanEvery)
		f.wantCounts(2, 0)
		f.wantWarnings(1, "permission denied")
	})
}

func TestALinkInAFilesPlaceIsADeletion(t *testing.T) {
	inField(t, func(f *field) {
		f.fill("a", 2)
		f.start()
		f.remove("a/1")
		f.must(os.Symlink("0", f.path("a/1")))
		if _, err := os.Lstat(f.path("a/1")); err != nil {
			f.Skip("this system makes no symbolic links")
		}
		f.pass(3 * rescanEvery)
		f.wantPaths("a/0")
		f.wantWarnings(1, "link")
		if view, _ := f.View(); len(view.Skipped) != 1 || view.Skipped[0].Name != "a/1" {
			f.Errorf("skipped: %v", view.Skipped)
		}
	})
}
