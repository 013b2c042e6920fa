package intake

import (
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// homeFiles is all that home has of the site.
type homeFiles struct {
	files []protocol.File
	// ours is the epoch of the files that this state has forgotten, or 0 if it has forgotten none.
	ours protocol.Epoch
}

// Compare has the intake hold the files that are private at home. If the state is an old copy, ours is its
// epoch, and the files that it has forgotten become held deletions. The state's Comparison ends when that is done.
func (in *Intake) Compare(atHome []protocol.File, ours protocol.Epoch) {
	in.publish(func(*View) { in.atHome = &homeFiles{atHome, ours} })
	in.notices.add("", touched)
}

// compareWithHome runs between two batches of a scan, so that no file is judged before it and recorded after it.
func (in *Intake) compareWithHome(s *survey) error {
	in.mu.Lock()
	atHome := in.atHome
	in.mu.Unlock()
	if atHome == nil {
		return nil
	}
	held, err := privacy.Inherit(atHome.files, in.rules, in.State)
	if err != nil {
		return err
	}
	forgotten, err := in.forgotten(atHome)
	if err != nil {
		return err
	}
	if err := in.State.Record(append(forgotten, held...)); err != nil {
		return err
	}
	if err := in.State.Compared(); err != nil {
		return err
	}
	in.logHolds(&survey{records: held})
	in.opening.first = false
	in.publish(func(v *View) {
		in.atHome = nil
		v.Idle = false
	})
	in.notices.add("", touched)
	return in.reload(s, held)
}

// forgotten returns the files that this device has published, and that neither the state nor the folder has.
func (in *Intake) forgotten(atHome *homeFiles) (files []state.File, err error) {
	for _, f := range atHome.files {
		if f.Version.Epoch != atHome.ours {
			continue
		}
		known, err := in.State.At(f.Path)
		if err != nil {
			return nil, err
		}
		if known.Path == "" && in.Folder.Spell(f.Path) == "" {
			files = append(files, state.File{Name: string(f.Path), Held: true, Entry: protocol.Entry{Path: f.Path, Size: f.Size, Digest: f.Digest, Private: f.Private}})
		}
	}
	return files, nil
}
