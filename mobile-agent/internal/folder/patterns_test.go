package folder

import (
	"strings"
	"testing"
)

func patterns(t *testing.T, texts ...string) Patterns {
	t.Helper()
	list := make(Patterns, len(texts))
	for i, text := range texts {
		if err := list[i].UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	return list
}

func TestPatterns(t *testing.T) {
	// Each column is a list, separated by spaces.
	for _, c := range []struct{ patterns, match, miss string }{
		{"*.jpg", "a.jpg x/y/a.jpg IMG_1.JPG a.jpg/inside", "a.jpeg jpg"},
		{"notes", "notes notes/a x/notes/y/a", "notes.txt footnotes"},
		{"notes/", "notes/a x/notes/a", "notes x/notes"},
		{"/notes", "notes notes/a", "x/notes"},
		{"./notes", "notes/a", "x/notes/a"},
		{"raw/*.csv", "raw/a.csv", "raw/x/a.csv x/raw/a.csv"},
		{"raw/**/*.csv", "raw/a.csv raw/x/y/a.csv", "a.csv"},
		{"raw/**", "raw/a raw/x/a", "raw"},
		{"day-?.[a-c]", "day-1.b", "day-10.b day-1.d"},
		{"{a,b}", "{a,b}", "a b"},
		{"*.log !keep.log", "a.log", "keep.log x/keep.log"},
		{"!keep.log *.log", "keep.log", "a.txt"},
		{"raw/ !raw/keep", "raw/keep", "keep"},
		{"raw/** !raw/keep", "raw/a", "raw/keep"},
		{"caf\u00e9/", "cafe\u0301/a CAF\u00c9/a", "cafe/a"},
	} {
		list := patterns(t, strings.Fields(c.patterns)...)
		for want, names := range map[bool]string{true: c.match, false: c.miss} {
			for name := range strings.FieldsSeq(names) {
				if got := list.Match(name, false); got != want {
					t.Errorf("%s against %s: %v, want %v", c.patterns, name, got, want)
				}
			}
		}
	}
}

func TestFaultyPatternsAreRefused(t *testing.T) {
	for _, text := range []string{"", " ", "!", "/", ".", "./", "../notes", `notes\secret`, "raw\notes", "[abc"} {
		var p pattern
		if err := p.UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was taken as %q", text, p.glob)
		}
	}
}
