package intake

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestAnEditorsSaveIsOneChange(t *testing.T) {
	inField(t, func(f *field) {
		f.write("page", "first")
		f.start()
		f.write("page.tmp", "second")
		f.write(".page.swp", "swap")
		f.move("page", "page~")
		f.pass(atOnce / 2)
		f.wantContent("page", "first")
		f.move("page.tmp", "page")
		f.pass(settle)
		f.wantPaths("page")
		f.wantContent("page", "second")
		if counter := f.file("page").Version.Counter; counter != 2 {
			f.Errorf("%d versions, want 2", counter)
		}
	})
}

func TestTheSameBytesAreNoNewVersion(t *testing.T) {
	inField(t, func(f *field) {
		f.write("page", "same")
		f.start()
		before := f.file("page").Version
		f.write("page", "same")
		f.pass(settle)
		if f.start(); f.file("page").Version != before {
			f.Errorf("version %s became %s", before, f.file("page").Version)
		}
	})
}

func TestNoHalfCopyIsPublished(t *testing.T) {
	inField(t, func(f *field) {
		f.start()
		f.write("film", strings.Repeat("\x00", largeFile))
		size := int64(largeFile)
		for step := range 40 { // 80 KB/s, for 20 s.
			if f.pass(500 * time.Millisecond); step == 5 {
				f.write("note", "meanwhile")
			}
			size += 40_000
			f.must(os.Truncate(f.path("film"), size))
			f.events <- "film"
		}
		f.wantPaths("note")
		f.pass(settle)
		f.wantContent("film", strings.Repeat("\x00", int(size)))
	})
}

func TestAFileThatNeverRestsStillAppears(t *testing.T) {
	for name, grows := range map[string]bool{"log": true, "rewritten": false} {
		t.Run(name, func(t *testing.T) {
			inField(t, func(f *field) {
				content := strings.Repeat("x", largeFile)
				f.write("file", content)
				f.start()
				last, at := f.file("file"), time.Now()
				for line := range 150 {
					if text := fmt.Sprintf("%9d\n", line); grows {
						content += text
					} else {
						content = text + content[len(text):]
					}
					f.write("file", content)
					f.pass(100 * time.Millisecond)
					if file := f.file("file"); file.Version != last.Version {
						if f.wantContent("file", content); file.Appended != grows {
							f.Errorf("appended: %v", file.Appended)
						}
						last, at = file, time.Now()
					}
					if time.Since(at) > 6*time.Second {
						f.Fatalf("no new version by line %d", line)
					}
				}
			})
		})
	}
}

func TestALargeFileThatWasMovedInIsReadAtOnce(t *testing.T) {
	inField(t, func(f *field) {
		f.start()
		for name, hints := range map[string][]hint{"moved": {movedIn}, "copied": {movedIn, touched}} {
			f.must(os.WriteFile(f.path(name), make([]byte, largeFile), 0o644))
			for _, h := range hints {
				f.notices.add(name, h)
			}
		}
		f.pass(quietLarge / 2)
		f.wantPaths("moved")
	})
}
