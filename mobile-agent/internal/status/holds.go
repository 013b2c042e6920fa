package status

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/protocol"
)

// mostExamples bounds the lists of files in a status.
const mostExamples = 50

// HowToRelease ends what is said of files that are held.
const HowToRelease = "to keep them private, list them under private in the rules, or move them back; if anyone may read them, confirm that in the console, or run `mobile-agent confirm`"

// Held is what stays private, or left out, until a person confirms that it may be public.
type Held struct {
	Files int `json:"files"`
	// Examples are the first of them.
	Examples []HeldFile `json:"examples"`
	// RulesLost says what has become of the rules file, if its last rules are still in force.
	RulesLost string `json:"rules_lost"`
	// Fingerprint goes with a confirmation, which then covers nothing that has been held since.
	Fingerprint string `json:"fingerprint"`
}

// HeldFile is one of them. An ignored folder counts as one file.
type HeldFile struct {
	Path   protocol.Path `json:"path"`
	Reason string        `json:"reason"`
}

func newHeld(holds privacy.Holds) Held {
	h := Held{Examples: []HeldFile{}, RulesLost: holds.Rules.Lost, Fingerprint: holds.Fingerprint()}
	for _, file := range holds.Files {
		h.add(file.Path, fmt.Sprint(file.Hold))
	}
	return h
}

func (h *Held) add(path protocol.Path, reason string) {
	h.Files++
	if len(h.Examples) < mostExamples {
		h.Examples = append(h.Examples, HeldFile{path, reason})
	}
}

// AddIgnored adds what only lost rules leave out.
func (h *Held) AddIgnored(names []string) {
	for _, name := range names {
		h.add(protocol.Path(name), "the rules that ignore it are gone")
	}
}

func (h Held) String() string {
	return english.Plural(h.Files, "file is", "files are") + " held back from readers"
}

// LostRules words RulesLost.
func (h Held) LostRules() string {
	return h.RulesLost + ", so the rules that it last had stay in force: put them back, keep them outside the folder with --rules FILE, or give them up with `mobile-agent confirm`"
}
