package protocol

import (
	"io/fs"
	"path"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"
)

func TestNames(t *testing.T) {
	for _, name := range []string{"a", "7", "camp-7", "a--b", strings.Repeat("a", 63)} {
		if got, err := ParseSite(name); err != nil || string(got) != name {
			t.Errorf("ParseSite(%q) = %q, %v", name, got, err)
		}
	}
	for _, name := range []string{"", "_", "-a", "a-", "Camp", "a.b", "a b", "a/b", "..", "é", "a\n", strings.Repeat("a", 64)} {
		if _, err := ParseSite(name); CodeOf(err) != CodeBadName {
			t.Errorf("ParseSite(%q): %v", name, err)
		}
	}
}

func TestPathsThatMayBePublished(t *testing.T) {
	for _, p := range []string{
		"a", "a/b/c.txt", "a b/100%#?.txt", "日本語/地図.png", "<img src=x>.txt", "a..b", "a.", "%2e%2e/a",
		"_a", "a/_/b", ".well-known/security.txt", strings.Repeat("a", MaxPathBytes),
	} {
		if got, err := ParsePath(p); err != nil || string(got) != p {
			t.Errorf("ParsePath(%q) = %q, %v", p, got, err)
		}
	}
	if got, err := ParsePath("cafe\u0301"); err != nil || got != "caf\u00e9" {
		t.Errorf("a decomposed accent became %+q, %v", got, err)
	}
}

func TestPathsThatAreRefused(t *testing.T) {
	for reason, paths := range map[string][]string{
		"inside the site": {"", ".", "..", "../a", "a/../b", "a/..", "a/./b", "/a", "a/", "a//b", ".well-known/../a"},
		"backslash":       {`..\a`, `C:\a`},
		"control":         {"a\x00", "a\nb", "a\x1b[2J", "a\u0085"},
		"UTF-8":           {"\xff", "\xc0\xae\xc0\xae/a"},
		"own routes":      {"_", "_/health"},
		"dotfile":         {".env", ".git/config", "a/.env", "a/.well-known/b", ".well-known/.env", ".well-knownx/a"},
		"longer":          {strings.Repeat("a", MaxPathBytes+1), strings.Repeat("\u0958", MaxPathBytes/3)}, // The second grows in NFC.
	} {
		for _, p := range paths {
			if _, err := ParsePath(p); CodeOf(err) != CodeBadPath || !strings.Contains(err.Error(), reason) {
				t.Errorf("ParsePath(%.40q): %v; want a refusal that says %q", p, err, reason)
			}
		}
	}
}

func TestEveryAcceptedPathStaysInsideAndIsCanonical(t *testing.T) {
	fragment := rapid.OneOf(rapid.SampledFrom([]string{"/", "/", ".", "..", "_", "a", "e\u0301", ".well-known", `\`}), rapid.StringN(1, 2, -1))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(fragment, 1, 6).Draw(t, "fragments"), "")
		p, err := ParsePath(text)
		if other, _ := ParsePath(norm.NFD.String(text)); other != p {
			t.Fatalf("its decomposed form gives %+q, not %+q", other, p)
		}
		if err != nil {
			return
		}
		if !fs.ValidPath(string(p)) || path.Join("/site", string(p)) != "/site/"+string(p) {
			t.Fatalf("%q was accepted", p)
		}
		if again, err := ParsePath(string(p)); again != p {
			t.Fatalf("parsed again it is %q, %v", again, err)
		}
	})
}
