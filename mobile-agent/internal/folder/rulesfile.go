package folder

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
)

// RulesFile is the name of a folder's optional rules.
const RulesFile = ".fieldcast.toml"

// ErrStrayRules marks a file that is meant as rules, and has the wrong name or place.
// Passing it over would publish what it keeps private.
var ErrStrayRules = errors.New("is not read as rules")

// UseRules has the rules read from a file, by its absolute name, in place of RulesFile.
// Call it before the folder is shared between goroutines.
func (f *Folder) UseRules(file string) {
	if file != f.join(RulesFile) {
		f.otherRules = file
	}
}

// OtherRules returns the file that UseRules has named, or "".
func (f *Folder) OtherRules() string { return f.otherRules }

// RulesName returns the file that the rules are read from. A RulesFile counts again once the other file is gone.
func (f *Folder) RulesName() string {
	if f.otherRules == "" || !exists(f.otherRules) && exists(f.join(RulesFile)) {
		return f.join(RulesFile)
	}
	return f.otherRules
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// RulesAreElsewhere reports whether the rules can change without a notice from the folder.
func (f *Folder) RulesAreElsewhere() bool {
	info, err := os.Lstat(f.join(RulesFile))
	return f.otherRules != "" || err == nil && info.Mode()&fs.ModeSymlink != 0
}

// RulesStamp changes when the folder's rules do.
func (f *Folder) RulesStamp() (stamp string) {
	for _, name := range []string{f.join(RulesFile), f.otherRules} {
		if name == "" {
			continue
		}
		if info, err := statRules(name); err == nil {
			stamp += name + Stamp(info)
		}
	}
	return stamp
}

// statRules follows a link. One that leads nowhere must not pass for no rules.
func statRules(name string) (fs.FileInfo, error) {
	if info, err := os.Stat(name); err == nil {
		return info, nil
	}
	return os.Lstat(name)
}

// Rules reads the rules as they are on disk. Without the file they are blank.
func (f *Folder) Rules() (Rules, error) {
	entries, _ := os.ReadDir(f.Dir) // A walk reports a folder that cannot be read.
	if err := f.findStrayRules("", entries); err != nil {
		return Rules{}, err
	}
	name := f.RulesName()
	saved, err := readRules(name)
	if errors.Is(err, fs.ErrNotExist) {
		return Rules{}, nil
	}
	if err != nil {
		return Rules{}, fmt.Errorf("%s: %w; %s", name, plain(err), untilMended)
	}
	if own, err := readRules(f.join(RulesFile)); name == f.otherRules && err == nil && !bytes.Equal(own, saved) {
		return Rules{}, fmt.Errorf("%s differs from %s, which --rules has named: put all the rules in one of them, and remove the other; %s",
			f.join(RulesFile), name, untilMended)
	}
	return ParseRules(name, saved)
}

func readRules(name string) ([]byte, error) {
	info, err := statRules(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is neither a file nor a link to one")
	}
	return os.ReadFile(name)
}

// rulesLike matches what typing, Notepad and file dialogs make of RulesFile, and the name itself.
var rulesLike = regexp.MustCompile(`(?i)^ *(\.f(ie|ei|i|e)ld[-_ ]?cast( ?\(\d+\))?(\.(toml|tml|tolm|tom|txt|rtf|ini|conf|cfg|yaml|yml|json))*|` +
	`_?fieldcast\.toml(\.(toml|txt|rtf))?) *$`)

// LooksLikeRules reports whether a file's name, without its folder, is that of RulesFile or a slip for it.
func LooksLikeRules(base string) bool {
	return (strings.Contains(base, "ast") || strings.Contains(base, "AST")) && rulesLike.MatchString(base)
}

// isCopyOfRules takes in backups of the rules, which name what is private.
func isCopyOfRules(base string) bool {
	undotted := RulesFile[1:]
	return LooksLikeRules(base) || len(base) > len(undotted) && strings.EqualFold(base[:len(undotted)], undotted)
}

// findStrayRules fails with ErrStrayRules if a folder's entries have such a file.
func (f *Folder) findStrayRules(folder string, entries []fs.DirEntry) error {
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if entry.IsDir() || !LooksLikeRules(entry.Name()) || f.isRules(name) {
			continue
		}
		if folder != "" {
			return fmt.Errorf("%s %w, since it is in a subfolder: move its patterns to %s, and remove it; until then nothing new in that subfolder is published",
				name, ErrStrayRules, f.RulesName())
		}
		return fmt.Errorf("%s %w, since only %s is: rename it, or move its patterns there and remove it; %s",
			f.join(name), ErrStrayRules, f.RulesName(), untilMended)
	}
	return nil
}

// isRules reports whether a name leads to the rules, as another case of letters does on some file systems.
func (f *Folder) isRules(name string) bool {
	if name == RulesFile {
		return true
	}
	info, err := os.Stat(f.join(name))
	rules, failure := os.Stat(f.RulesName())
	return err == nil && failure == nil && os.SameFile(info, rules)
}
