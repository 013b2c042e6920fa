package privacy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Holds are all that waits for a person's word.
type Holds struct {
	Files []state.HeldFile
	// Rules are the remembered ones, which may be lost.
	Rules state.Rules
}

// LoadHolds reads them.
func LoadHolds(st *state.State) (h Holds, err error) {
	if h.Files, err = st.Holds(); err == nil {
		h.Rules, err = st.Rules()
	}
	return h, err
}

// Fingerprint differs between two sets of holds, so that a confirmation covers only what the person was shown.
func (h Holds) Fingerprint() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", h.Rules.Lost)
	for _, f := range h.Files {
		fmt.Fprintf(hash, "%q%q", f.Path, f.Origin)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// Confirmation is a person's word that held files may be public.
type Confirmation struct {
	// Path, unless empty, narrows that to a file or a subfolder.
	Path string
	// Shown is the fingerprint of the holds that the person saw.
	Shown string
}

// Covers reports whether c is for a held file. A photo takes its copy with it.
func (c Confirmation) Covers(path protocol.Path) bool {
	return c.Path == "" || strings.HasPrefix(string(path)+"/", c.Path+"/") || preview.Original(string(path)) == c.Path
}

// Confirm ends the holds that c covers, and returns how many. Without a path, it also gives up rules that are lost.
func Confirm(c Confirmation, st *state.State) (files int, err error) {
	holds, err := LoadHolds(st)
	if err != nil {
		return 0, err
	}
	if holds.Fingerprint() != c.Shown {
		return 0, errors.New("what is held has changed since it was shown: look again")
	}
	covered := slices.DeleteFunc(holds.Files, func(f state.HeldFile) bool { return !c.Covers(f.Path) })
	if c.Path != "" && slices.ContainsFunc(covered, func(f state.HeldFile) bool { return f.Cause == state.RulesLost }) {
		return 0, fmt.Errorf("%s is held since %s: write the rules again without it, or confirm without a path to give them all up", c.Path, holds.Rules.Lost)
	}
	if c.Path != "" && len(covered) == 0 {
		return 0, fmt.Errorf("nothing is held at %s: `mobile-agent status` lists what is", c.Path)
	}
	if c.Path == "" && holds.Rules.Lost != "" {
		if err := Adopt(&folder.Rules{}, holds.Rules.File, st); err != nil {
			return 0, err
		}
	}
	return len(covered), st.Release(covered)
}
