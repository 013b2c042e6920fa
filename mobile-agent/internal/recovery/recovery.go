package recovery

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Fetch writes the site's files to a folder, its rules first, and overwrites nothing. It has
// the state hold the private files that those rules do not cover.
func (h Home) Fetch(ctx context.Context, dir, stateDir string, st *state.State) (Outcome, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return Outcome{}, fmt.Errorf("cannot create the folder %s (%w)", dir, errors.Unwrap(err))
	}
	into, err := folder.Open(dir, stateDir)
	if err != nil {
		return Outcome{}, err
	}
	files, text, err := h.List(ctx, "", false)
	name := filepath.Join(dir, folder.RulesFile)
	if there, missing := os.Lstat(name); err == nil && len(text) > 0 && (errors.Is(missing, fs.ErrNotExist) || missing == nil && there.Size() == 0) {
		err = disk.Replace(name, text)
	}
	if err != nil {
		return Outcome{}, err
	}
	rules, err := into.Rules()
	if err != nil {
		return Outcome{}, err
	}
	if err := privacy.RememberPrivate(files, &rules, st); err != nil {
		return Outcome{}, err
	}
	// A photo's copy is made again, and stands for the photo if home never got that.
	held := map[string]bool{}
	for _, file := range files {
		held[string(file.Path)] = !file.Missing && rules.Copies()
	}
	var wishes []*wish
	for _, file := range files {
		name := string(file.Path)
		if photo := preview.Original(name); (photo == name || !held[photo]) && (!file.Missing || !held[name+preview.CopySuffix]) {
			wishes = append(wishes, &wish{File: file})
		}
	}
	return h.bring(ctx, dir, wishes, nil)
}

// Restore says what to bring back.
type Restore struct {
	// Path is a file, for its Version or else its last one that was replaced; or a
	// folder, for its files that are deleted.
	Path    protocol.Path
	Version protocol.Version
	// Into is a folder, which is published if Rules is not nil.
	Into  string
	Rules *folder.Rules
}

// Restore writes kept versions. It overwrites only what home holds too.
func (h Home) Restore(ctx context.Context, r Restore) (Outcome, error) {
	files, _, err := h.List(ctx, r.Path, true)
	if err != nil {
		return Outcome{}, err
	}
	var wishes []*wish
	for len(files) > 0 {
		n := slices.IndexFunc(files, func(f protocol.File) bool { return f.Path != files[0].Path })
		if n < 0 {
			n = len(files)
		}
		if w := r.choose(files[:n]); w != nil {
			wishes = append(wishes, w)
		}
		files = files[n:]
	}
	if len(wishes) == 0 {
		return Outcome{}, errors.New("home keeps no such version, and no deleted file below that path: `mobile-agent history` lists what it keeps")
	}
	return h.bring(ctx, r.Into, wishes, r.Rules)
}

// choose picks among the versions of one path, which are in order.
func (r Restore) choose(versions []protocol.File) *wish {
	w := &wish{}
	for _, v := range versions {
		if !v.Missing {
			w.over = append(w.over, v.Digest)
		}
		if v.Version == r.Version || r.Version == (protocol.Version{}) && v.Replaced != 0 {
			w.File = v
		}
	}
	deleted := versions[len(versions)-1].Replaced != 0
	if w.Path == "" || w.Path != r.Path && !deleted && w.Version != r.Version {
		return nil
	}
	return w
}
