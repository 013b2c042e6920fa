package privacy

import (
	"context"

	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Preview visits the folder's files as a scan would now record them, and changes nothing.
// The copy of a photo has the size 0 until it has been made.
func (j *Judge) Preview(ctx context.Context, skip func(name string, cause error), visit func(file state.File, isCopy bool)) error {
	return j.walk(ctx, skip, visit, j.Assess)
}

// Count is Preview for a number of files. It is quick while nothing has been private, since names then decide on nearly all.
func (j *Judge) Count(ctx context.Context, visit func(state.File)) error {
	secrets, err := j.State.HasSecrets()
	if err != nil {
		return err
	}
	assess := j.Assess
	if !secrets && !j.Rules.PrivatePhotos() {
		assess = func(_ context.Context, found folder.File) (state.File, error) {
			file := state.File{Name: found.Name, Entry: protocol.Entry{Path: found.Path, Size: found.Size}}
			file.Private = j.ByName(file).Private
			return file, nil
		}
	}
	return j.walk(ctx, func(string, error) {}, func(file state.File, _ bool) { visit(file) }, assess)
}

func (j *Judge) walk(ctx context.Context, skip func(string, error), visit func(state.File, bool), assess func(context.Context, folder.File) (state.File, error)) error {
	// A walk finds a copy straight after its photo.
	var last state.File
	err := j.Folder.Walk("", j.Rules.Ignore, folder.Visitor{Folder: func(string) {}, Skip: skip, Copies: j.Rules.Copies(), File: func(found folder.File) {
		var err error
		switch {
		case ctx.Err() != nil:
		case found.PhotoStamp() == "":
			if last, err = assess(ctx, found); err == nil {
				visit(last, false)
			}
		case last.Name == preview.Original(found.Name) && last.Flaws&folder.Unconvertible == 0:
			var copied state.File
			if copied, err = j.assessCopy(found, last); err == nil {
				visit(copied, true)
			}
		}
		if err != nil {
			last = state.File{}
			skip(found.Name, err)
		}
	}})
	if err != nil {
		return err
	}
	return ctx.Err()
}

func (j *Judge) assessCopy(found folder.File, photo state.File) (state.File, error) {
	copied := state.File{Name: found.Name, Entry: protocol.Entry{Path: found.Path}}
	if !found.Unmade {
		copied.Size = found.Size
	}
	old, err := j.State.At(found.Path)
	if err == nil {
		err = j.DecideCopy(&copied, old, photo)
	}
	return copied, err
}
