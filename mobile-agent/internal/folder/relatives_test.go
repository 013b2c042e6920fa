package folder

import "testing"

func TestRelativesOfPrivateAndIgnoredFiles(t *testing.T) {
	rules, err := ParseRules("rules", []byte(`private = ["notes/", "cases.db", "face.jpg", "*.key", "!shown.key.bak"]
		ignore = ["*.log", "drafts/", "work.db"]`))
	must(t, err)
	for name, want := range map[string]string{
		"cases.db.bak": "cases.db", "a/CASES.DB.old": "a/cases.db", "cases (2).db": "cases.db", "cases - Copy (2).db": "cases.db", "Copy of cases.db": "cases.db",
		"cases copy 3.db": "cases.db", "cases_backup_2026-01-01.db": "cases.db", "cases.db.1": "cases.db", "cases.db.sql.gz": "cases.db",
		"cases (Ann's conflicted copy 2026-01-01).db": "cases.db", "cases.sync-conflict-20260101-120000-ABCDEFG.db": "cases.db",
		"notes.tar.gz": "notes/", "notes-2026.zip": "notes/", "notes copy/a/b.txt": "notes/", "notes.old/a": "notes/", "private.zip": "private/",
		"face.xmp": "face.jpg", "id.key.orig": "id.key", "work.db.bak": "work.db", "drafts (1)/a": "drafts/",
		"cases.dbf": "", "cases-summary.db": "", "notes.html": "", "notes-2026/a": "", "notes1": "", "gold.txt": "", "app.log.1": "", "app.log.gz": "",
		"drafts.zip": "", "shown.key.bak": "", "other.xmp": "", ".zip": "", "(1)": "",
	} {
		if got := rules.Relative(name); got != want {
			t.Errorf("%s is a relative of %q, want %q", name, got, want)
		}
	}
	if !rules.IsPrivate("cases.db-WAL") || !rules.IsPrivate("face.jpg.xmp") || !rules.IsIgnored("work.db-journal") || rules.IsPrivate("other.db-wal") {
		t.Error("companions do not follow their files")
	}
}

func TestFoldersNamedPrivate(t *testing.T) {
	for text, want := range map[string][3]bool{
		``: {true, true, false}, `private = ["!private/"]`: {}, `private = ["!/private/"]`: {false, true, false}, `private = ["!*.csv"]`: {true, true, false},
	} {
		rules, err := ParseRules("rules", []byte(text))
		must(t, err)
		if got := [3]bool{rules.IsPrivate("private/a.csv"), rules.IsPrivate("a/PRIVATE/b/c"), rules.IsPrivate("a/private")}; got != want {
			t.Errorf("under %q, private: %v, want %v", text, got, want)
		}
	}
}
