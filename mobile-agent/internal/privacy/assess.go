package privacy

import (
	"context"
	"io"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Assess returns a file of the folder as a scan would now record it, and changes nothing. It reads
// the whole file only if that has changed, and could be the copy of something private.
func (j *Judge) Assess(ctx context.Context, found folder.File) (next state.File, err error) {
	old, err := j.State.At(found.Path)
	if err != nil {
		return next, err
	}
	file, err := j.Folder.Reopen(found)
	if err != nil {
		return next, err
	}
	defer file.Close()
	next = state.File{Name: file.Name, Stamp: file.Stamp, Entry: protocol.Entry{Path: file.Path, Size: file.Size, Digest: old.Digest}}
	if next.Traits, err = file.Inspect(); err != nil {
		return next, err
	}
	secrets, err := j.State.HasSecrets()
	if err != nil {
		return next, err
	}
	if file.Stamp != old.Stamp && secrets && !j.Rules.IsPrivateByPattern(file.Name) {
		var head protocol.Digest
		if next.Digest, head, err = file.Sum(ctx, old.Content(), io.Discard); err != nil {
			return next, err
		}
		next.Appended = head == old.Digest
	}
	return next, j.Decide(&next, old, file)
}
