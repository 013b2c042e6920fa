// Package privacy keeps what was private from becoming public by a side effect. It is the one place
// that decides whether a file is public, private, or held until a person confirms.
package privacy

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

// OpenFolder is folder.Open for a folder whose rules may lie elsewhere: in rulesFile, which is an
// absolute name, or else where --rules last said for this folder.
func OpenFolder(dir, stateDir, rulesFile string, st *state.State) (*folder.Folder, error) {
	opened, err := folder.Open(dir, stateDir)
	if err != nil {
		return nil, err
	}
	if rulesFile != "" {
		if _, err := os.Stat(rulesFile); err != nil {
			return nil, fmt.Errorf("--rules names a file that cannot be read (%w): check its name, or create it", err)
		}
		opened.UseRules(rulesFile)
		return opened, nil
	}
	last, err := st.Folder()
	if err != nil {
		return nil, err
	}
	remembered, err := st.Rules()
	if last == opened.Dir {
		opened.UseRules(remembered.File)
	}
	return opened, err
}

// Rules returns the rules in force. A failed save, a generator or a copy of the folder easily empties
// or loses their file, and nobody has then said that anything may be public. So the last rules that
// protected something stay in force, marked as lost.
func Rules(dir *folder.Folder, st *state.State) (folder.Rules, error) {
	rules, err := dir.Rules()
	if err != nil || !rules.Blank() {
		return rules, err
	}
	lost := dir.RulesName() + " is empty"
	if rules.Text == nil {
		lost = dir.RulesName() + " is gone"
	}
	remembered, err := st.Rules()
	if err != nil {
		return rules, err
	}
	if !remembered.Known {
		return rules, checkNothingIsPrivate(st, lost)
	}
	last, err := Remembered(remembered)
	if err != nil || !last.Protects() {
		return rules, err
	}
	last.Lost = lost
	return last, nil
}

// Remembered returns the rules that were last in force.
func Remembered(remembered state.Rules) (folder.Rules, error) {
	rules, err := folder.ParseRules("the remembered rules", remembered.Text)
	rules.Lost = remembered.Lost
	return rules, err
}

// checkNothingIsPrivate guards a state that has files and no rules to remember, as after a migration.
func checkNothingIsPrivate(st *state.State, lost string) error {
	files, err := st.Under("")
	var blank folder.Rules
	if slices.ContainsFunc(files, func(f state.File) bool { return f.Private && !blank.IsPrivate(f.Name) }) {
		return fmt.Errorf("%s, and the site has private files: put the rules back or, to make all public, write private = [] there; until then nothing new is published", lost)
	}
	return err
}

// Adopt remembers the rules in force, and where they lie.
//
// A person who removes a pattern says that what it covered may be public, under any name. An edit that
// also adds a pattern may be a slip in following a rename, so that ends no hold.
func Adopt(rules *folder.Rules, file string, st *state.State) error {
	remembered, err := st.Rules()
	if err != nil {
		return err
	}
	next := state.Rules{Text: rules.Text, Lost: rules.Lost, File: file}
	if !remembered.Known {
		if err := rememberPrivateFiles(rules, st); err != nil {
			return err
		}
		return st.SetRules(next, nil)
	}
	if bytes.Equal(next.Text, remembered.Text) && next.Lost == remembered.Lost && next.File == remembered.File {
		return nil
	}
	earlier, err := Remembered(remembered)
	if err != nil {
		return err
	}
	var released []string
	if !rules.AddsPrivacyTo(&earlier) {
		if released, err = st.Origins(); err != nil {
			return err
		}
		released = slices.DeleteFunc(released, func(origin string) bool { return !protects(&earlier, origin) || protects(rules, origin) })
	}
	return st.SetRules(next, released)
}

// protects reports whether rules keep an origin from readers.
func protects(rules *folder.Rules, origin string) bool {
	name, isFolder := strings.CutSuffix(origin, "/")
	if isFolder {
		return rules.IsPrivateFolder(name) || rules.Ignore.Match(name, true)
	}
	return rules.IsPrivateByPattern(name) || rules.IsIgnored(name)
}

// rememberPrivateFiles gives a migrated state its secrets, before a scan can find them under other names.
func rememberPrivateFiles(rules *folder.Rules, st *state.State) error {
	files, err := st.Under("")
	if err != nil {
		return err
	}
	var secrets []state.Secret
	for _, f := range files {
		if f.Private && f.Size >= leastSecretBytes && rules.IsPrivateByPattern(f.Name) {
			secrets = append(secrets, state.Secret{Name: f.Name, Origin: f.Name, Digest: f.Digest, Size: f.Size})
		}
	}
	return st.AddSecrets(secrets...)
}
