package intake

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/chunks"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// readChanged records the files that have settled, in the order in which they changed.
func (in *Intake) readChanged(ctx context.Context, s *survey) error {
	now := time.Now()
	maps.DeleteFunc(in.grown, func(_ protocol.Path, at time.Time) bool { return now.Sub(at) >= impatience })
	s.changed = slices.DeleteFunc(s.changed, func(file folder.File) bool {
		settled, restless := in.settling.settled(now, file, s.names[file.Name])
		if restless {
			s.restless = append(s.restless, file.Path)
		}
		if settled && (in.spool.Holds(file.Path) || file.Size > s.known[file.Path].Size && !in.grown[file.Path].IsZero()) {
			in.settling.hold(now, file)
			return true
		}
		return !settled
	})
	slices.SortStableFunc(s.changed, func(a, b folder.File) int { return a.Changed.Compare(b.Changed) })
	began := now
	for _, file := range s.changed {
		// A thousand photos must not keep other changes waiting.
		if file.Unmade && time.Since(began) >= convertFor {
			in.settling.hold(now.Add(-heldPoll), file)
			continue
		}
		err := in.read(ctx, s, file)
		if fault, ok := errors.AsType[stateError](err); ok {
			return fault.error
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errPhotoUnread):
			in.awaitPhoto(s, file)
		case errors.Is(err, folder.ErrChanged) && file.Size < largeFile && slices.Contains(s.restless, file.Path):
			in.settling.hold(now, file)
		case errors.Is(err, folder.ErrChanged) || errors.Is(err, fs.ErrNotExist):
			in.settling[file.Name] = unsettled{File: folder.File{Path: file.Path}, since: now, due: now.Add(quietLarge)}
		case err != nil:
			s.skipped[file.Name] = err
		}
		if time.Since(now) >= recordEvery {
			if err := in.record(s); err != nil {
				return err
			}
			now = time.Now()
		}
	}
	return in.record(s)
}

// read adds a file's record to the survey. Its error is the file's, unless it is a stateError.
func (in *Intake) read(ctx context.Context, s *survey, file folder.File) (err error) {
	in.watchdog.step(file.Name)
	var photo state.File
	if file.PhotoStamp() != "" {
		// A copy is judged by its photo, which has to be read first.
		photo = s.latest(protocol.Path(preview.Original(string(file.Path))))
		if photo.Stamp != file.PhotoStamp() {
			return errPhotoUnread
		}
	}
	if file.Unmade {
		if file, err = in.Folder.Make(file); err != nil {
			return err
		}
	}
	opened, err := in.Folder.Reopen(file)
	if err != nil {
		return err
	}
	defer opened.Close()
	old, existed := s.known[file.Path]
	next := state.File{Name: file.Name, Stamp: opened.Stamp, Inspection: folder.Inspection,
		Entry: protocol.Entry{Path: file.Path, Size: opened.Size, Digest: old.Digest}}
	if next.Traits, err = opened.Inspect(); err != nil {
		return err
	}
	// A version that has no successor for long must not be lost to the next change.
	interval := in.rules.Interval(file.Name)
	head := old.Digest
	if old.Stamp != opened.Stamp || s.names[file.Name] == suspect {
		if head, err = in.sum(ctx, opened, old, &next, interval > 0 || slices.Contains(s.restless, file.Path)); err != nil {
			return err
		}
	}
	next.Appended = head == old.Digest
	if file.PhotoStamp() != "" {
		err = s.judge.DecideCopy(&next, old, photo)
	} else {
		s.judge.First = in.opening.first && in.opening.includes(file.Name)
		err = s.judge.Decide(&next, old, opened)
	}
	if err != nil {
		return stateError{err}
	}
	if next.Digest != old.Digest {
		in.losses.arrived(next.Digest, !existed || old.Stamp == state.Kept)
		if interval > 0 && !in.Once {
			in.rests[file.Name] = rest{until: time.Now().Add(interval)}
		}
	} else if next.Private == old.Private && !old.Lost { // A lost file that is put back is announced anew, so that home asks for it.
		next.Version = old.Version
	}
	if in.rules.Copies() && preview.IsPhoto(file.Name) {
		s.readPhotos[file.Path] = state.File{Stamp: next.Stamp, Hold: next.Hold, Confirmed: next.Confirmed}
	}
	s.records = append(s.records, next)
	return nil
}

var errPhotoUnread = errors.New("its photo has yet to be read")

// awaitPhoto has a copy looked at again, unless its photo cannot be read or has to rest. It is then looked at with the photo.
func (in *Intake) awaitPhoto(s *survey, copied folder.File) {
	photo := preview.Original(copied.Name)
	if s.skipped[photo] == nil && !in.rests[photo].changed {
		in.settling.hold(time.Now(), copied)
	}
}

// stateError is a fault of the state, and not of the file that was being read.
type stateError struct{ error }

// latest returns the stamp and the hold that a photo has by now.
func (s *survey) latest(photo protocol.Path) state.File {
	if read, ok := s.readPhotos[photo]; ok {
		return read
	}
	return s.known[photo]
}

// sum gives next its digest and chunks, and a snapshot if it needs one. It returns the
// digest of as many bytes as old had.
func (in *Intake) sum(ctx context.Context, file *folder.Opened, old state.File, next *state.File, restless bool) (head protocol.Digest, err error) {
	likelyLog := old.Appended && file.Size > old.Size
	reading := in.spool.Read(file.Path, file.Size, restless && old.Path != "" && !likelyLog)
	defer reading.Drop()
	if file.Size < chunks.LeastFile {
		next.Digest, head, err = file.Sum(ctx, old.Content(), reading)
	} else {
		splitter := chunks.NewSplitter()
		next.Digest, head, err = file.Sum(ctx, old.Content(), io.MultiWriter(reading, splitter, &in.watchdog))
		next.List = splitter.List()
	}
	switch {
	case err != nil || old.Path == "" || next.Digest == old.Digest:
	case head == old.Digest:
		in.spool.Forget(file.Path) // A prefix stays as it is while the file grows.
		if old.Appended && old.Size > 0 {
			in.grown[file.Path] = time.Now()
		}
	default:
		reading.Keep(next.Entry)
	}
	return head, err
}
