package folder

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/fieldcast/fieldcast/internal/cli"
	"github.com/fieldcast/fieldcast/internal/tomlfile"
)

// Rules are the lists and settings of a rules file.
type Rules struct {
	Ignore   Patterns `toml:"ignore"`
	Urgent   Patterns `toml:"urgent"`
	OnDemand Patterns `toml:"on_demand"`
	Private  Patterns `toml:"private"`
	Keep     Patterns `toml:"keep"`
	// Pictures, unless empty, has a copy made of each photo, and says what becomes of the original.
	Pictures  fate                    `toml:"pictures"`
	Positions positions               `toml:"positions"`
	Every     map[string]cli.Duration `toml:"every"`
	// Text is what the file holds, in UTF-8, and nil if there is none.
	Text []byte `toml:"-"`
	// Lost, unless empty, says what has become of the file. These are then the rules that it last held.
	Lost string `toml:"-"`

	intervals []interval
}

// positions says who gets the positions in photos and videos.
type positions struct{ public bool }

func (p *positions) UnmarshalText(text []byte) error {
	p.public = string(text) == "public"
	if !p.public && string(text) != "private" {
		return fmt.Errorf(`positions is "public" or "private", not %q`, text)
	}
	return nil
}

// PublicPositions reports whether readers may have the positions in photos and videos.
func (r *Rules) PublicPositions() bool { return r.Positions.public && r.Lost == "" }

// Blank reports whether there is no rules file, or one with nothing in it. A comment is something.
func (r *Rules) Blank() bool { return len(bytes.TrimSpace(r.Text)) == 0 }

// Protects reports whether losing the rules could expose a file, or take one off the site.
func (r *Rules) Protects() bool {
	return len(r.Private)+len(r.Ignore)+len(r.Keep) > 0 || r.Pictures.private
}

// AddsPrivacyTo reports whether r has a private pattern that earlier lacks.
func (r *Rules) AddsPrivacyTo(earlier *Rules) bool {
	return slices.ContainsFunc(r.Private, func(p pattern) bool { return !p.negated && !slices.Contains(earlier.Private, p) })
}

// untilMended ends each error about the rules.
const untilMended = "until then nothing new is published"

// ParseRules reads the bytes of a rules file. Its errors begin with the file's name.
func ParseRules(name string, saved []byte) (rules Rules, err error) {
	rules.Text, err = tomlfile.Decode(name, saved, &rules, "ignore, urgent, on_demand, private, keep, pictures, positions and every",
		`write lists like private = ["notes/", "*.key"], with straight quotes and no backslash, above any [every]`)
	if err != nil {
		return rules, fmt.Errorf("%w; %s", err, untilMended)
	}
	rules.intervals, err = parseIntervals(rules.Every)
	// The decoder takes an empty table for one pattern.
	if err == nil && slices.Contains(slices.Concat(rules.Ignore, rules.Urgent, rules.OnDemand, rules.Private, rules.Keep), pattern{}) {
		err = errors.New(`a table stands where a list such as private = ["notes/"] belongs`)
	}
	if err != nil {
		return rules, fmt.Errorf("%s: %w; %s", name, err, untilMended)
	}
	return rules, nil
}
