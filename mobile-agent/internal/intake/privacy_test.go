package intake

import (
	"archive/zip"
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/protocol"
)

const notesArePrivate = `private = ["notes/", "cases.db"]`

var names = func() (rows string) {
	for i := range 30 {
		rows += fmt.Sprintf("name %d, an address and a telephone number\n", i)
	}
	return rows
}()

// zipOf returns an archive that has one file.
func zipOf(name, content string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	member, _ := archive.Create(name)
	_, _ = member.Write([]byte(content))
	_ = archive.Close()
	return out.String()
}

// withNotes runs test on a folder that has been published, with one public file and three private ones.
func withNotes(t *testing.T, test func(*field)) {
	inField(t, func(f *field) {
		f.write(folder.RulesFile, notesArePrivate)
		f.write("index.html", "<h1>Camp</h1>")
		f.write("notes/names.csv", names)
		f.write("notes/Jane Roe", "")
		f.write("cases.db", "the rows of a database")
		f.start()
		f.pass(2 * settle)
		test(f)
	})
}

// wantPublic lets all changes be taken in, and then expects exactly these files to be public and so many to be held.
func (f *field) wantPublic(held int, want ...protocol.Path) {
	f.Helper()
	f.pass(2 * settle)
	var got []protocol.Path
	for _, file := range f.files() {
		if !file.Private {
			got = append(got, file.Path)
		}
	}
	slices.Sort(got)
	holds, err := f.config.State.Holds()
	f.must(err)
	if !slices.Equal(got, want) || len(holds) != held {
		f.Errorf("public: %q, held: %v; want %q, and %d held", got, holds, want, held)
	}
	if view, _ := f.View(); held > 0 && !view.InDoubt() {
		f.Error("files are held, and the view is not in doubt")
	}
}

func (f *field) confirm(path string) {
	f.Helper()
	holds, err := privacy.LoadHolds(f.config.State)
	f.must(err)
	_, err = privacy.Confirm(privacy.Confirmation{Path: path, Shown: holds.Fingerprint()}, f.config.State)
	f.must(err)
	f.Released()
}

// needIdentities skips a test on a file system that cannot tell a renamed file from a new one.
func (f *field) needIdentities() {
	f.write("probe.tmp", "first")
	before := f.config.Folder.FileIdentity("probe.tmp")
	f.pass(time.Second)
	f.write("probe.tmp", "second")
	if before == "" || f.config.Folder.FileIdentity("probe.tmp") != before {
		f.Skip("this file system has no times of birth")
	}
}

// saveAnew writes a file as editors do, so that nothing but its name is the same.
func (f *field) saveAnew(name, content string) {
	f.write(name+".tmp", content)
	f.move(name+".tmp", name)
}

func TestNoSideEffectMakesAPrivateFilePublic(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(*field)
		held int
	}{
		"its folder is renamed": {func(f *field) { f.needIdentities(); f.move("notes", "notes 2026") }, 2},
		"it is moved out":       {func(f *field) { f.move("notes/names.csv", "list.csv") }, 1},
		"an empty one is moved": {func(f *field) { f.needIdentities(); f.move("notes/Jane Roe", "Jane Roe") }, 1},
		"it is copied":          {func(f *field) { f.write("list.csv", names) }, 1},
		"it is moved and edited": {func(f *field) {
			f.needIdentities()
			f.move("cases.db", "data.db")
			f.write("data.db", "other rows")
		}, 1},
		"it is copied, and the copy added to": {func(f *field) { f.write("list.csv", names+"one more\n") }, 1},
		"a copy stalls half way":              {func(f *field) { f.write("list.csv", names[:200]) }, 1},
		"it is edited and copied at once": {func(f *field) {
			f.write("cases.db", "later rows")
			f.write("export", "later rows")
		}, 1},
		"it is copied, and the copy edited at once": {func(f *field) { f.write("list.csv", "a new title\n"+names[10:]) }, 1},
		"a short one is saved anew and moved at once": {func(f *field) {
			f.saveAnew("notes/Jane Roe", "born 1980")
			f.move("notes/Jane Roe", "Jane Roe")
		}, 1},
		"a short one is moved, and saved anew under another name": {func(f *field) {
			f.write("notes/door.txt", "door code 9911")
			f.pass(settle)
			f.move("notes/door.txt", "memo.txt")
			f.saveAnew("memo.txt", "door pin 9911")
		}, 1},
		"it is packed without its folder": {func(f *field) { f.write("out.zip", zipOf("list.csv", names)) }, 1},
		"it is created and copied at once": {func(f *field) {
			f.write("notes/new.txt", "never seen before")
			f.write("new.txt", "never seen before")
		}, 1},
		"it is ignored too, and copied": {func(f *field) {
			f.write(folder.RulesFile, notesArePrivate+"\nignore = ['*.md']")
			f.write("notes/plan.md", "never uploaded")
			f.pass(settle)
			f.write("plan.txt", "never uploaded")
		}, 1},
		"it is packed under another name": {func(f *field) { f.write("all.zip", zipOf("home/site/notes/names.csv", "")) }, 1},
		"it is dumped, and the rules backed up": {func(f *field) {
			f.write("cases.sql", "INSERT INTO cases")
			f.write("fieldcast.toml.bak", notesArePrivate)
		}, 1},
		"an earlier version comes back": {func(f *field) {
			f.write("notes/names.csv", "nobody")
			f.pass(settle)
			f.write("list.csv", names)
		}, 1},
		"it is deleted, and comes back elsewhere": {func(f *field) {
			f.remove("notes/names.csv")
			f.pass(time.Hour)
			f.start()
			f.write("list.csv", names)
		}, 1},
		"a held file is renamed and saved anew": {func(f *field) {
			f.move("notes/names.csv", "list.csv")
			f.pass(settle)
			f.move("list.csv", "people.csv")
			f.pass(settle)
			f.saveAnew("people.csv", "quite different")
		}, 1},
		"it is saved anew and moved while the agent is stopped": {func(f *field) {
			f.stop()
			f.saveAnew("notes/names.csv", "quite different")
			f.move("notes/names.csv", "names.csv")
			f.start()
		}, 1},
		"its folder is renamed and added to while the agent is stopped": {func(f *field) {
			f.needIdentities()
			f.stop()
			f.write("notes/new.txt", "never seen before")
			f.move("notes", "archive")
			f.start()
		}, 3},
		"it is saved anew and moved while it waits under [every]": {func(f *field) {
			f.needIdentities()
			f.write(folder.RulesFile, notesArePrivate+"\n[every]\n'*.db' = '1h'")
			for _, rows := range []string{"second rows", "third rows"} {
				f.pass(settle)
				f.saveAnew("cases.db", rows)
			}
			f.pass(settle)
			f.move("cases.db", "export")
		}, 1},
		"the pattern is mistyped after a rename": {func(f *field) {
			f.move("cases.db", "cases-all.db")
			f.pass(settle)
			f.write(folder.RulesFile, `private = ["notes/", "cases-al.db"]`)
		}, 1},
		"SQLite writes to it": {func(f *field) {
			for _, suffix := range []string{"-wal", "-shm", "-journal"} {
				f.write("cases.db"+suffix, "new rows in"+suffix)
			}
		}, 0},
		"it is backed up": {func(f *field) {
			for _, name := range []string{"cases.db.bak", "cases (1).db", "cases copy.db", "cases.db.2026-01-01.gz", "notes.zip", "notes - Copy/a.txt"} {
				f.write(name, "what became of it in "+name)
			}
		}, 6},
		"the rules are emptied": {func(f *field) { f.write(folder.RulesFile, "\n") }, 3},
		"the rules are wiped, and the agent restarted": {func(f *field) {
			f.remove(folder.RulesFile)
			f.start()
			f.write("notes/new.txt", "never seen before")
		}, 4},
		"a folder is named private": {func(f *field) { f.write("team/Private/names.csv", "other names") }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withNotes(t, func(f *field) {
				c.act(f)
				f.wantPublic(c.held, "index.html")
				if warned := strings.Contains(f.log.String(), "mobile-agent confirm"); warned != (c.held > 0) {
					f.Errorf("with %d held, the log is:\n%s", c.held, &f.log)
				}
			})
		})
	}
}

func TestAPrivateFileThatIsCopiedOverAPublicOneIsHeld(t *testing.T) {
	withNotes(t, func(f *field) {
		f.write("index.html", names)
		f.wantPublic(1)
	})
}

func TestOneConfirmationReleasesWhatIsHeld(t *testing.T) {
	withNotes(t, func(f *field) {
		f.needIdentities()
		f.move("notes", "notes 2026")
		f.write("cases.db.bak", "older rows")
		f.pass(2 * settle)
		f.confirm("notes 2026/Jane Roe")
		f.wantPublic(2, "index.html", "notes 2026/Jane Roe")
		f.confirm("")
		all := []protocol.Path{"cases.db.bak", "index.html", "notes 2026/Jane Roe", "notes 2026/names.csv"}
		f.wantPublic(0, all...)

		f.write("cases.db.bak", "other rows")
		f.write("notes 2026/names.csv", "edited")
		f.write("notes 2026/new.txt", "added")
		f.start()
		f.wantPublic(0, append(all, "notes 2026/new.txt")...)
	})
}

func TestAFileThatIsRenamedStraightAfterItsConfirmationStaysReleased(t *testing.T) {
	withNotes(t, func(f *field) {
		f.write("list.csv", names)
		f.pass(settle)
		f.confirm("")
		f.move("list.csv", "people.csv")
		f.wantPublic(0, "index.html", "people.csv")
	})
}

func TestAConfirmationCoversOnlyWhatWasShown(t *testing.T) {
	withNotes(t, func(f *field) {
		f.write("list.csv", names)
		f.pass(settle)
		shown, err := privacy.LoadHolds(f.config.State)
		f.must(err)
		f.move("cases.db", "data.db")
		f.pass(settle)
		if _, err := privacy.Confirm(privacy.Confirmation{Shown: shown.Fingerprint()}, f.config.State); err == nil {
			f.Error("it was confirmed")
		}
		f.wantPublic(2, "index.html")
	})
}

func TestRulesThatAreLostStayInForceUntilAPersonGivesThemUp(t *testing.T) {
	inField(t, func(f *field) {
		const rules = "private = ['secret']\nignore = ['drafts/']\npositions = 'public'"
		f.write(folder.RulesFile, rules)
		f.write("secret", "private")
		f.write("drafts/a", "ignored")
		f.start()
		f.remove(folder.RulesFile)
		f.write("page", "rebuilt")
		f.wantPublic(1, "page")
		if view, _ := f.View(); !slices.Equal(view.Ignored, []string{"drafts"}) || view.Rules.PublicPositions() {
			f.Errorf("with lost rules, the view is %+v", view)
		}
		f.write(folder.RulesFile, rules)
		f.wantPublic(0, "page")
		if view, _ := f.View(); view.InDoubt() {
			f.Errorf("with the rules back, the view is %+v", view)
		}
		f.write(folder.RulesFile, "")
		f.wantPublic(1, "page")
		f.confirm("")
		f.wantPublic(0, "drafts/a", "page", "secret")
	})
}

func TestOrdinaryWorkNeedsNoConfirmation(t *testing.T) {
	const logo = "the bytes of a logo, which are long enough to be known again by their beginning"
	for name, c := range map[string]struct {
		act    func(*field)
		public []protocol.Path
	}{
		"a new empty file": {func(f *field) {
			f.remove("notes/Jane Roe")
			f.write("empty", "")
		}, []protocol.Path{"empty", "index.html"}},
		"a pattern is removed": {func(f *field) {
			f.write("list.csv", names)
			f.pass(settle)
			f.write(folder.RulesFile, `private = ["cases.db"]`)
		}, []protocol.Path{"index.html", "list.csv", "notes/Jane Roe", "notes/names.csv"}},
		"a draft leaves an ignored folder": {func(f *field) {
			f.write(folder.RulesFile, notesArePrivate+"\nignore = ['drafts/']")
			f.write("drafts/post", "a post")
			f.pass(settle)
			f.move("drafts/post", "post")
		}, []protocol.Path{"index.html", "post"}},
		"the rules except a folder named private, and a backup": {func(f *field) {
			f.write(folder.RulesFile, `private = ["notes/", "cases.db", "!private/", "!*.gz"]`)
			f.write("private/a", "a")
			f.write("cases.db.gz", "b")
		}, []protocol.Path{"cases.db.gz", "index.html", "private/a"}},
		"a checkout brings one file to both sides": {func(f *field) {
			f.write("notes/logo", logo)
			f.write("logo", logo)
			f.fill("a", 2)
		}, []protocol.Path{"a/0", "a/1", "index.html", "logo"}},
		"a public report has a private version, and is edited": {func(f *field) {
			report := strings.ReplaceAll(names, "name", "report")
			f.write("report", report)
			f.pass(settle)
			f.write("notes/report", report+"and who said so\n")
			f.pass(settle)
			f.write("report", "A title\n"+report)
		}, []protocol.Path{"index.html", "report"}},
		"a generator gives a new page the frame of a private one": {func(f *field) {
			frame := strings.ReplaceAll(names, "name", "<div>")
			f.write("notes/a.html", "<h1>Private</h1>\n"+frame)
			f.pass(settle)
			f.write("b.html", "<h1>Public</h1>\n"+frame)
		}, []protocol.Path{"b.html", "index.html"}},
		"an archive has other files in a folder of the same name": {func(f *field) { f.write("code.zip", zipOf("notes/todo.txt", "")) }, []protocol.Path{"code.zip", "index.html"}},
		"a public file has a private copy, and is renamed and rebuilt": {func(f *field) {
			f.write("logo", logo)
			f.pass(settle)
			f.write("notes/logo", logo)
			f.pass(settle)
			f.move("logo", "mark")
			f.pass(settle)
			f.remove("mark")
			f.remove("notes/logo")
			f.pass(settle)
			f.write("notes/logo", logo)
			f.pass(settle)
			f.write("mark", logo)
		}, []protocol.Path{"index.html", "mark"}},
		"a generator wipes the folder and its rules, and writes both again": {func(f *field) {
			for _, name := range []string{folder.RulesFile, "notes", "cases.db", "index.html"} {
				f.remove(name)
			}
			f.pass(2 * settle)
			f.write("index.html", "<h1>Rebuilt</h1>")
			f.pass(settle)
		}, []protocol.Path{"index.html"}},
		"a page begins as a private one does": {func(f *field) {
			f.write("page", names[:100]+"and goes on differently")
		}, []protocol.Path{"index.html", "page"}},
	} {
		t.Run(name, func(t *testing.T) {
			withNotes(t, func(f *field) {
				c.act(f)
				f.wantPublic(0, c.public...)
			})
		})
	}
}

func photo(shade uint8) string {
	picture := image.NewGray(image.Rect(0, 0, 16, 16))
	picture.Pix[0] = shade
	var out bytes.Buffer
	_ = jpeg.Encode(&out, picture, nil)
	return out.String()
}

func TestPrivatePhotosAreKnownByContentAndTheirCopiesFollowTheirHolds(t *testing.T) {
	inField(t, func(f *field) {
		f.write(folder.RulesFile, notesArePrivate+"\npictures = 'private'")
		f.write("a.jpg", photo(1))
		f.write("download", photo(100))
		f.write("notes/face.jpg", photo(200))
		f.start()
		f.wantPublic(0, "a.jpg.1600.jpg")
		f.move("a.jpg", "b.jpg")
		f.move("notes/face.jpg", "face.jpg")
		f.wantPublic(2, "b.jpg.1600.jpg")
		f.confirm("face.jpg")
		f.wantPublic(0, "b.jpg.1600.jpg", "face.jpg.1600.jpg")
	})
}

func TestRulesWithTheWrongNameOrPlaceAreRefusedByName(t *testing.T) {
	for _, name := range []string{".Fieldcast.toml", ".fieldcast.toml.txt", "fieldcast.toml", ".feildcast.toml", "sub/.fieldcast.toml"} {
		t.Run(name, func(t *testing.T) {
			inField(t, func(f *field) {
				f.start()
				f.write(name, "private = ['secret']")
				if _, err := os.Stat(f.path(folder.RulesFile)); err == nil {
					f.Skip("this file system takes no notice of case")
				}
				secret := filepath.ToSlash(filepath.Join(filepath.Dir(name), "secret"))
				f.write(secret, "private")
				f.wantPublic(0)
				f.write(secret, "still private")
				f.wantPublic(0)
				if view, _ := f.View(); view.Known && !view.InDoubt() || !strings.Contains(fmt.Sprint(view.Problem, view.Skipped), filepath.Base(name)) {
					f.Errorf("the view is %+v", view)
				}
				f.remove(name)
				f.wantPublic(0, protocol.Path(secret))
			})
		})
	}
}

func TestRulesOutsideTheFolderAreFollowed(t *testing.T) {
	inField(t, func(f *field) {
		rules := filepath.Join(t.TempDir(), "rules.toml")
		f.must(os.WriteFile(rules, []byte("private = ['a']"), 0o644))
		f.config.Folder.UseRules(rules)
		f.write("a", "first")
		f.write("b", "second")
		f.start()
		f.wantPublic(0, "b")
		f.must(os.WriteFile(rules, []byte("private = ['a', 'b']"), 0o644))
		f.wantPublic(0)
		reopened, err := privacy.OpenFolder(f.dir, "", "", f.config.State)
		f.must(err)
		if reopened.RulesName() != rules {
			f.Errorf("the next start reads %s", reopened.RulesName())
		}
	})
}
