package intake

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/privacy"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// recordEvery lets sending begin while a long scan goes on.
const recordEvery = time.Second

// convertFor bounds the time in which a scan begins to make copies of photos.
const convertFor = 2 * time.Second

// survey is what a walk found, set against the state.
type survey struct {
	names map[string]hint
	known map[protocol.Path]state.File
	// found maps each path to its name.
	found   map[protocol.Path]string
	changed []folder.File
	// restless are those of them that are read although they keep changing.
	restless []protocol.Path
	// photos are those that have copies.
	photos []folder.File
	// readPhotos has what the scan has learnt of those that it has read.
	readPhotos map[protocol.Path]state.File
	skipped    map[string]error
	// folders are those that the walk has entered, and ignored what it has left out.
	folders, ignored []string
	judge            *privacy.Judge
	// records are ready to be saved.
	records []state.File
}

// within reports whether a name, or a folder above it, is in set.
func within[V any](set map[string]V, name string) bool {
	for ; name != "." && name != ""; name = path.Dir(name) {
		if _, ok := set[name]; ok {
			return true
		}
	}
	_, ok := set[""]
	return ok
}

// scan records what is new or changed at and below names, and notes what is missing.
func (in *Intake) scan(ctx context.Context, names map[string]hint) error {
	s := &survey{names: names, known: map[protocol.Path]state.File{}, found: map[protocol.Path]string{}, skipped: map[string]error{}}
	s.readPhotos = map[protocol.Path]state.File{}
	s.judge = &privacy.Judge{Folder: in.Folder, State: in.State, Rules: in.rules}
	in.addCopies(names)
	in.addFoldersWithStrayRules(names)
	for name := range names {
		if name != "" && within(names, path.Dir(name)) {
			continue
		}
		if err := in.walk(s, name); err != nil {
			return err
		}
	}
	if _, whole := names[""]; whole && len(s.found) > 0 {
		in.Folder.SweepCopies(s.photos)
	}
	maps.DeleteFunc(in.settling, func(name string, u unsettled) bool { return within(names, name) && s.found[u.Path] != name })
	if err := in.guard(s); err != nil {
		return err
	}
	for p, old := range s.known {
		if _, present := s.found[p]; present {
			in.losses.forget(p)
		} else if within(names, old.Name) && (in.rules.IsIgnored(old.Name) || old.Stamp != state.Kept && !unreadable(s.skipped, old.Name)) {
			in.losses.note(s.known[p])
		}
	}
	if err := in.limit(s); err != nil {
		return err
	}
	if err := in.readChanged(ctx, s); err != nil {
		return err
	}
	for name, cause := range s.skipped {
		if in.skipped[name] == nil {
			in.Log.Warn("skipped", "path", name, "cause", cause)
		}
	}
	maps.DeleteFunc(in.skipped, func(name string, _ error) bool { return within(names, name) })
	maps.Copy(in.skipped, s.skipped)
	in.noteIgnored(s)
	return in.noteWaiting(s)
}

// addCopies has a photo and its copy looked at together.
func (in *Intake) addCopies(names map[string]hint) {
	for name, h := range maps.Clone(names) {
		other := preview.Original(name)
		if other == name {
			other += preview.CopySuffix
		}
		if _, named := names[other]; !named && in.rules.Copies() && preview.Decodable(name) {
			names[other] = min(h, touched)
		}
	}
}

// limit skips the new files that the site has no room for. Home would refuse their whole page.
func (in *Intake) limit(s *survey) error {
	// Counting is slow, and there cannot be more files than versions.
	if counter, err := in.State.Counter(); err != nil || counter+int64(len(s.changed)) <= in.mostFiles || len(s.changed) == 0 {
		return err
	}
	present, err := in.State.Present()
	_, _, held, failure := in.State.Pending()
	room, cause := in.mostFiles-int64(present)-held, fmt.Errorf("a site has at most %d files", in.mostFiles)
	s.changed = slices.DeleteFunc(s.changed, func(file folder.File) bool {
		if _, known := s.known[file.Path]; known {
			return false
		}
		if room--; room < 0 {
			s.skipped[file.Name] = cause
			delete(in.settling, file.Name)
		}
		return room < 0
	})
	return errors.Join(err, failure)
}

// unreadable reports whether a file may be there although the walk did not find it.
func unreadable(skipped map[string]error, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if cause := skipped[name]; cause != nil {
			return folder.HidesAFile(cause)
		}
	}
	return false
}

func (in *Intake) walk(s *survey, name string) error {
	known, err := in.State.Under(norm.NFC.String(name))
	if err != nil {
		return err
	}
	for _, old := range known {
		s.known[old.Path] = old
	}
	err = in.Folder.Walk(name, in.rules.Ignore, folder.Visitor{
		Copies: in.rules.Copies(),
		Folder: func(name string) {
			in.watchdog.step(name)
			in.watch(name)
			s.folders = append(s.folders, name)
		},
		Ignored: func(name string) { s.ignored = append(s.ignored, name) },
		Skip:    func(name string, cause error) { s.skipped[name] = cause },
		File: func(file folder.File) {
			in.watchdog.step(file.Name)
			if twin, taken := s.found[file.Path]; taken {
				s.skipped[file.Name] = fmt.Errorf("it differs from %+q only in how accents are encoded", twin)
				return
			}
			s.found[file.Path] = file.Name
			if in.rules.Copies() && preview.IsPhoto(file.Name) {
				s.photos = append(s.photos, file)
			}
			old := s.known[file.Path]
			if old.Name != file.Name || old.Held || s.names[file.Name] == suspect ||
				old.Inspection != folder.Inspection || privacy.VerdictOf(old) != s.judge.ByName(old) ||
				old.Stamp != file.Stamp && (s.names[file.Name] == overtaken || !in.rests.postpone(file.Name)) {
				s.changed = append(s.changed, file)
			} else {
				delete(in.settling, file.Name)
			}
		},
	})
	if err != nil {
		return problem{err}
	}
	return nil
}

// record saves what is ready, unless the rules that it was judged by have changed.
func (in *Intake) record(s *survey) error {
	if len(s.records) > 0 {
		if in.Folder.RulesStamp() != in.rulesStamp {
			return errRulesChanged
		}
		if err := in.State.Record(s.records); err != nil {
			return err
		}
		in.logHolds(s)
		for _, file := range s.records {
			delete(in.behind, file.Name)
		}
		in.recorded += len(s.records)
		s.records = nil
		in.publish(func(v *View) { v.Rules, v.rulesStamp, v.Idle = in.rules, in.rulesStamp, false })
	}
	if s.judge == nil {
		return nil
	}
	return in.compareWithHome(s)
}
