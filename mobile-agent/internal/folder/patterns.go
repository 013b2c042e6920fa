package folder

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/fieldcast/fieldcast/internal/preview"
)

// Patterns are in the style of gitignore, but take no notice of case: a private
// "*.jpg" must not leave IMG_1.JPG public.
type Patterns []pattern

type pattern struct {
	// text is as it was typed.
	text, glob           string
	negated, foldersOnly bool
}

// UnmarshalText refuses backslashes, and the control characters that TOML makes of
// them, since a Windows path would otherwise match nothing, silently.
func (p *pattern) UnmarshalText(text []byte) error {
	p.text = string(text)
	glob := fold(strings.TrimSpace(p.text))
	glob, p.negated = strings.CutPrefix(glob, "!")
	glob, p.foldersOnly = strings.CutSuffix(glob, "/")
	if path.Clean("/"+glob) == "/" || slices.Contains(strings.Split(glob, "/"), "..") {
		return fmt.Errorf(`%q names nothing within the folder ("*" is everything)`, text)
	}
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	if strings.HasSuffix(glob, "/**") {
		glob += "/*" // What is inside, not the folder itself.
	}
	// Braces are no syntax in gitignore.
	p.glob = strings.NewReplacer("{", "[{]", "}", "[}]").Replace(path.Clean("/" + glob)[1:])
	if strings.Contains(glob, `\`) || strings.ContainsFunc(string(text), unicode.IsControl) || !doublestar.ValidatePattern(p.glob) {
		return fmt.Errorf("%q is not a pattern (folders are separated by /, and brackets come in pairs)", text)
	}
	return nil
}

func fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// Match reports whether a file or folder, or a folder above it, matches. The last
// pattern that fits decides.
func (p Patterns) Match(name string, folder bool) bool {
	if len(p) == 0 {
		return false
	}
	if parent := path.Dir(name); parent != "." && p.Match(parent, true) {
		return true
	}
	last, fits := p.last(name, folder)
	return fits && !last.negated
}

// last returns the last pattern that fits the name itself.
func (p Patterns) last(name string, folder bool) (_ pattern, fits bool) {
	name = fold(name)
	for _, pattern := range slices.Backward(p) {
		if (folder || !pattern.foldersOnly) && doublestar.MatchUnvalidated(pattern.glob, name) {
			return pattern, true
		}
	}
	return pattern{}, false
}

// excepts reports whether the pattern that decides on a file, or on a folder above it, begins with "!".
func (p Patterns) excepts(name string) bool {
	for folder := false; name != "."; name, folder = path.Dir(name), true {
		if last, fits := p.last(name, folder); fits {
			return last.negated
		}
	}
	return false
}

// covers takes in the copy of a photo that matches.
func (p Patterns) covers(name string) bool {
	original := preview.Original(name)
	return p.Match(name, false) || original != name && p.Match(original, false)
}

// coversCompanion reports whether a file is the companion of one that matches, and is not excepted.
func (p Patterns) coversCompanion(name string) bool {
	if len(p) == 0 {
		return false
	}
	owner := principal(name)
	return owner != name && p.Match(owner, false) && !p.excepts(name)
}
