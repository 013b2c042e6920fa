package privacy

import (
	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

// leastSecretBytes is the least content that is known again. Unrelated files share less, such as nothing at all or "{}".
const leastSecretBytes = 4

// Judge decides on the files of one scan. One goroutine uses it.
type Judge struct {
	Folder *folder.Folder
	State  *state.State
	Rules  *folder.Rules
	// First says that the next file was there before the state first published. Nothing was private then, so it is no copy.
	First bool

	tracer
}

// Verdict is who may read a file. A file that is held is private.
type Verdict struct {
	Private bool
	Hold    state.Hold
}

// VerdictOf returns the one that a file was given.
func VerdictOf(f state.File) Verdict { return Verdict{f.Private, f.Hold} }

// ByName judges a file by the rules and by what is recorded of it. It reads nothing.
func (j *Judge) ByName(f state.File) Verdict {
	var blank folder.Rules
	byRules := Verdict{Private: true}
	if j.Rules.Lost != "" && !blank.IsPrivateByPattern(f.Name) {
		byRules.Hold.Cause = state.RulesLost
	}
	if j.Rules.IsPrivateByPattern(f.Name) {
		return byRules
	}
	if f.Hold.Lasting() {
		return Verdict{true, f.Hold}
	}
	photo := preview.Original(f.Name)
	if original := j.Rules.Relative(photo); original != "" && !f.Confirmed {
		return Verdict{true, state.Hold{Cause: state.Named, Origin: original}}
	}
	if j.Rules.PrivatePhotos() && photo == f.Name && (f.Photo || preview.IsPhoto(f.Name)) {
		return byRules
	}
	return Verdict{}
}

// Decide gives a file that has been read its verdict. old is what was recorded at its path, if anything.
func (j *Judge) Decide(next *state.File, old state.File, file *folder.Opened) (err error) {
	next.Hold, next.Confirmed = old.Hold, old.Confirmed
	// The same bytes at the same path have been traced before. If they were private, a person has released them.
	if next.Digest != old.Digest && !old.Hold.Lasting() && !j.Rules.IsPrivateByPattern(next.Name) {
		if next.Hold, err = j.trace(*next, old, file); err != nil {
			return err
		}
	}
	if err := j.Apply(next, j.ByName(*next)); err != nil || next.Secret == nil || next.Secret.Head == 0 {
		return err
	}
	// Without its sketch, the file is still known by all else.
	if sketch, unreadable := file.Sketch(secretSketch); unreadable == nil && len(sketch) >= leastSketch {
		next.Secret.Sketch = sketch
	}
	return nil
}

// DecideCopy gives the copy of a photo its verdict. It is held for as long as its photo is.
func (j *Judge) DecideCopy(next *state.File, old, photo state.File) (err error) {
	next.Hold, next.Confirmed = old.Hold, old.Confirmed || photo.Confirmed
	if photo.Hold.Lasting() {
		next.Hold = photo.Hold
	} else if old.Path == "" {
		if next.Hold, err = j.traceInherited(*next); err != nil {
			return err
		}
	}
	verdict := j.ByName(*next)
	next.Private, next.Hold = verdict.Private, verdict.Hold
	return nil
}

// Apply gives a file a verdict, and has the state remember it if it is secret.
func (j *Judge) Apply(f *state.File, verdict Verdict) error {
	f.Private, f.Hold = verdict.Private, verdict.Hold
	f.Secret = nil
	secret := &state.Secret{Name: f.Name, Origin: f.Name, Identity: f.Identity, Size: f.Size}
	switch {
	case j.Rules.IsPrivateByPattern(f.Name):
	case f.Hold.Lasting() || f.Hold.Cause == state.Named:
		secret.Origin = f.Hold.Origin
	default:
		// A photo that is private because readers get a copy of it is no secret: it is private under any name.
		return nil
	}
	f.Secret, f.Confirmed = secret, false
	shared, err := j.isAlsoPublic(*f)
	if f.Size >= leastSecretBytes && !shared {
		secret.Digest, secret.Head = f.Digest, f.Head
	}
	return err
}

// isAlsoPublic reports whether the folder still has a public file with the same content. One that was moved here does not count.
func (j *Judge) isAlsoPublic(f state.File) (bool, error) {
	twins, err := j.State.PublicWithDigest(f.Digest)
	for _, twin := range twins {
		if twin.Path != f.Path && j.Folder.HasStamp(twin.Name, twin.Stamp) {
			return true, nil
		}
	}
	return false, err
}
