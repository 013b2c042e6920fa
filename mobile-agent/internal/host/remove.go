package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Removal asks for a file or a folder to leave the site, whatever keeps it there.
type Removal struct {
	Path protocol.Path
	// Local deletes from the folder too.
	Local bool
}

// Removed is the answer. Publishing says that home will hear of it without another command.
type Removed struct {
	Files      int
	Publishing bool
}

// Remove takes a photo's copy with the photo.
func (h *Host) Remove(_ context.Context, r Removal) (done Removed, err error) {
	dir, err := h.State.Folder()
	files, failure := h.State.Under(string(r.Path))
	if err = errors.Join(err, failure); err != nil {
		return done, err
	}
	if r.Path == "" || len(files) == 0 {
		return done, fmt.Errorf("%q is no file or subfolder of the site: give a path within the folder, such as logs/old.csv", cmp.Or(r.Path, "."))
	}
	copied, err := h.State.Under(string(r.Path) + preview.CopySuffix)
	if err != nil {
		return done, err
	}
	var deletions []state.File
	for _, file := range append(files, copied...) {
		// A copy is here for as long as its photo is.
		for _, name := range slices.Compact([]string{file.Name, preview.Original(file.Name)}) {
			local := filepath.Join(dir, filepath.FromSlash(name))
			if _, absent := os.Lstat(local); absent != nil {
				continue
			}
			if !r.Local || name != file.Name {
				return done, fmt.Errorf("%s is still in the folder, and would be published again: delete it there first, or remove it with --local", name)
			}
			if err := os.Remove(local); err != nil {
				return done, err
			}
		}
		deletions = append(deletions, state.File{Entry: protocol.Entry{Path: file.Path, Deleted: true}})
	}
	if err := h.State.Record(deletions); err != nil {
		return done, err
	}
	in, none := h.Intake()
	if none == nil {
		in.Recorded()
	}
	return Removed{len(deletions), none == nil}, h.endOrphanedLinks()
}
