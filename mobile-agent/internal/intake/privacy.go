package intake

import (
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

// heldWarning is what the log says of files that are held.
const heldWarning = "files are held as private, although the rules do not say so; to keep them so, list them under private in the rules; if anyone may read them, run `mobile-agent confirm`"

// guard is the first thing done with what a walk has found. It withdraws the files that have become
// private, without waiting for them to settle or to be there, and tells the judge what the state lacks.
func (in *Intake) guard(s *survey) error {
	for _, name := range s.folders {
		if err := s.judge.NoteFolder(name); err != nil {
			return err
		}
	}
	for _, name := range s.ignored {
		if err := s.judge.NoteIgnored(name); err != nil {
			return err
		}
	}
	for p, old := range s.known {
		if _, present := s.found[p]; !present && old.Stamp != state.Kept && !old.Held {
			s.judge.NoteVanished(old)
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
	for p := range in.losses.fresh {
		s.judge.NoteVanished(in.losses.missing[p])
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

// logHolds tells of the holds that begin with the survey's records, and of the files that cease to be private.
func (in *Intake) logHolds(s *survey) {
	var held, exposed []state.File
	for _, file := range s.records {
		if s.known[file.Path].Private && !file.Private && !file.Deleted && !file.Confirmed {
			exposed = append(exposed, file)
		}
		if file.Hold.Cause != "" && !file.Held && file.Stamp != state.Kept && s.known[file.Path].Hold.Cause == "" {
			held = append(held, file)
		}
	}
	if len(exposed) > 0 {
		in.Log.Warn("files that were private are now public, since their pattern has left the rules", "files", len(exposed), "path", exposed[0].Path)
	}
	if len(held) > 0 {
		in.Log.Warn(heldWarning, "files", len(held), "path", held[0].Path, "cause", held[0].Hold.String())
	}
}

// noteIgnored keeps what only lost rules leave out.
func (in *Intake) noteIgnored(s *survey) {
	if in.rules.Lost == "" {
		clear(in.ignored)
		return
	}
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
