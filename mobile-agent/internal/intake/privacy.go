package intake

import (
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// heldWarning is what the log says of files that are held.
const heldWarning = "files are held as private, although the rules do not say so; if anyone may read them, confirm that in the console, or run `mobile-agent confirm`"

// opening is the time in which the agent takes in the folder as it was at the start.
type opening struct {
	// first says that the state has never published. scanned says that the folder has been walked since the start.
	first, scanned bool
	// unsettled has the names that the first scan found, and that have yet to be read.
	unsettled map[string]bool
	// vanished are the private files that went while the agent was not running.
	vanished []state.File
}

// includes reports whether a file is being read for the first time since it was found at the start.
func (o *opening) includes(name string) bool { return !o.scanned || o.unsettled[name] }

// passed notes the end of a pass, which has left some files settling.
func (o *opening) passed(left settling) {
	unsettled := map[string]bool{}
	for name := range left {
		if o.includes(name) {
			unsettled[name] = true
		}
	}
	o.scanned, o.unsettled = true, unsettled
	if len(unsettled) == 0 {
		o.vanished = nil
	}
}

// guard is the first thing done with what a walk has found. It withdraws the files that have become
// private, without waiting for them to settle or to be there, and tells the judge what the state lacks.
func (in *Intake) guard(s *survey) error {
	for _, name := range s.folders {
		if err := s.judge.NoteFolder(name); err != nil {
			return err
		}
	}
	for p, old := range s.known {
		if _, present := s.found[p]; !present && old.Private && old.Stamp != state.Kept && !in.opening.scanned {
			in.opening.vanished = append(in.opening.vanished, old)
		}
		if old.Private {
			continue
		}
		if verdict := s.judge.ByName(old); verdict.Private {
			withdrawn := old.Renewed()
			if err := s.judge.Apply(&withdrawn, verdict); err != nil {
				return err
			}
			s.records = append(s.records, withdrawn)
		}
	}
	withdrawn := s.records
	if err := in.record(s); err != nil {
		return err
	}
	if err := in.reload(s, withdrawn); err != nil {
		return err
	}
	in.noteUnread(s)
	return nil
}

// reload gives the survey the versions that were just recorded for these files.
func (in *Intake) reload(s *survey, files []state.File) error {
	for _, file := range files {
		if _, known := s.known[file.Path]; !known {
			continue
		}
		recorded, err := in.State.At(file.Path)
		if err != nil {
			return err
		}
		s.known[file.Path] = recorded
	}
	return nil
}

// noteUnread tells the judge of all files whose present bytes the state lacks, within this scan or not.
func (in *Intake) noteUnread(s *survey) {
	if len(s.changed) == 0 {
		return
	}
	for _, file := range in.opening.vanished {
		s.judge.NoteVanished(file)
	}
	for _, file := range s.changed {
		s.judge.NoteUnread(file, s.known[file.Path])
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(in.settling)), in.rests.changedNames()) {
		if _, resting := in.rests[name]; resting || !within(s.names, name) {
			s.judge.NoteUnread(folder.File{Name: name}, state.File{})
		}
	}
}

// noteWaiting has the state know the private files that have to wait for their next version, in case they are moved meanwhile.
func (in *Intake) noteWaiting(s *survey) error {
	for p, name := range s.found {
		// Most files settle at once, and are not worth a write.
		if since, behind := in.behind[name]; behind && time.Since(since) >= heldPoll || in.rests[name].changed {
			waiting := s.known[p]
			waiting.Name = name
			if err := s.judge.NoteWaiting(waiting); err != nil {
				return err
			}
		}
	}
	return nil
}

// logHolds tells of the holds that begin with the survey's records.
func (in *Intake) logHolds(s *survey) {
	var held []state.File
	for _, file := range s.records {
		if file.Hold.Cause != "" && !file.Held && file.Stamp != state.Kept && s.known[file.Path].Hold.Cause == "" {
			held = append(held, file)
		}
	}
	if len(held) > 0 {
		in.Log.Warn(heldWarning, "files", len(held), "path", held[0].Path, "cause", held[0].Hold.String())
	}
}

// noteIgnored keeps what only lost rules leave out.
func (in *Intake) noteIgnored(s *survey) {
	before := len(in.ignored)
	maps.DeleteFunc(in.ignored, func(name string, _ bool) bool { return within(s.names, name) })
	for _, name := range s.ignored {
		if !within(in.ignored, name) {
			in.ignored[name] = true
		}
	}
	if before == 0 && len(s.ignored) > 0 {
		in.Log.Warn(in.rules.Lost+", so what it ignored is still left out; if anyone may read that, confirm it in the console, or run `mobile-agent confirm`", "path", s.ignored[0])
	}
}

// addFoldersWithStrayRules has a subfolder that was refused for its rules file looked at as a whole, or not at all.
func (in *Intake) addFoldersWithStrayRules(names map[string]hint) {
	for refused, cause := range in.skipped {
		if !errors.Is(cause, folder.ErrStrayRules) {
			continue
		}
		for name := range names {
			if within(map[string]bool{refused: true}, path.Dir(name)) {
				names[refused] = touched
				break
			}
		}
	}
}

// Released says that privacy.Confirm has ended holds. Any goroutine may call it.
func (in *Intake) Released() {
	in.released.Store(true)
	in.publish(func(v *View) { v.Idle = false })
	in.notices.wake()
}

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
