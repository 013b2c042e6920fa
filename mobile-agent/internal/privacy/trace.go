package privacy

import (
	"path"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

const (
	// A new private file and an equal public one came from one source, as in a checkout, if at least
	// checkoutFiles were written within together of the public one.
	together      = time.Second
	checkoutFiles = 4
	// mostCompared bounds the unread private files that one file is compared with.
	mostCompared = 16
	// A secret is remembered by secretSketch of its lines, if it has leastSketch. They are sought among more
	// lines of a new file, which may be longer.
	secretSketch, leastSketch, soughtSketch = 16, 4, 64
)

// trace returns a hold if a file goes back to something private.
func (j *Judge) trace(next, old state.File, file *folder.Opened) (state.Hold, error) {
	if has, err := j.State.HasSecrets(); err != nil || !has && len(j.unread) == 0 {
		return state.Hold{}, err
	}
	t := trace{j, next, old, file}
	// The surest evidence comes first, since it gives the best reason.
	for _, step := range []func() (state.Hold, error){t.byFolder, t.byIdentity, t.byPathAtHome, t.byContent, t.byMembers, t.byLikeness, t.byVanished} {
		if hold, err := step(); err != nil || hold.Cause != "" {
			return hold, err
		}
	}
	return state.Hold{}, nil
}

// trace is the search for one file's origin. old is what was recorded at its path, if anything.
type trace struct {
	*Judge
	next, old state.File
	file      *folder.Opened
}

func (t trace) isNew() bool { return t.old.Path == "" }

// pick returns a hold for the first of the secrets that the file can have come from.
func (t trace) pick(cause state.Cause, secrets []state.Secret) state.Hold {
	for _, secret := range secrets {
		// The file itself may have been private until a person made it public.
		itself := secret.Origin == t.next.Name || secret.Name == t.next.Name && !t.isNew()
		onlyAlike := (cause == state.Copied || cause == state.Edited) && t.cameTogether(secret)
		if itself || onlyAlike {
			continue
		}
		if secret.Name == t.next.Name {
			return holdFor(state.Returned, secret)
		}
		return holdFor(cause, secret)
	}
	return state.Hold{}
}

func (t trace) byFolder() (state.Hold, error) {
	if !t.isNew() {
		return state.Hold{}, nil
	}
	return t.traceFolder(path.Dir(t.next.Name))
}

func (t trace) byIdentity() (state.Hold, error) {
	secrets, err := t.State.SecretsWithIdentity(t.next.Identity)
	return t.pick(state.Moved, secrets), err
}

func (t trace) byPathAtHome() (state.Hold, error) {
	if !t.isNew() {
		return state.Hold{}, nil
	}
	return t.traceInherited(t.next)
}

func (t trace) byContent() (state.Hold, error) {
	secrets, err := t.sameContent(t.next, t.old, t.file)
	return t.pick(state.Copied, secrets), err
}

// isStranger reports whether neither the file's path nor its content has been public. A public
// file may well be like a private one, as a report is like its unabridged version.
func (t trace) isStranger() (bool, error) {
	if !t.isNew() {
		return false, nil
	}
	if had, err := t.State.HadPublic(t.next.Path); err != nil || had {
		return false, err
	}
	public, err := t.State.WasPublic(t.next.Path, t.next.Digest)
	return !public, err
}

// byLikeness finds a copy that was edited before the agent saw it.
func (t trace) byLikeness() (state.Hold, error) {
	if !t.isNew() || t.First {
		return state.Hold{}, nil
	}
	sketch, unreadable := t.file.Sketch(soughtSketch)
	if unreadable != nil || len(sketch) == 0 {
		return state.Hold{}, nil
	}
	secrets, err := t.State.SecretsLike(sketch)
	if err != nil || len(secrets) == 0 {
		return state.Hold{}, err
	}
	if stranger, err := t.isStranger(); !stranger {
		return state.Hold{}, err
	}
	return t.pick(state.Edited, secrets), nil
}

// byVanished finds a file that was moved and saved anew, and is too short to be known by its lines.
func (t trace) byVanished() (state.Hold, error) {
	secret, vanished := t.vanished[path.Base(t.next.Name)]
	if !vanished {
		secret, vanished = t.vanishedOfSameSize()
	}
	if !vanished {
		return state.Hold{}, nil
	}
	if stranger, err := t.isStranger(); !stranger {
		return state.Hold{}, err
	}
	return holdFor(state.Succeeded, secret), nil
}

// vanishedOfSameSize returns a short private file with the same extension and about the same size, unless this is a checkout.
func (t trace) vanishedOfSameSize() (_ state.Secret, found bool) {
	for _, secret := range t.vanishedShort {
		larger, smaller := max(secret.Size, t.next.Size), min(secret.Size, t.next.Size)
		if path.Ext(secret.Name) == path.Ext(t.next.Name) && 3*smaller >= 2*larger {
			return secret, t.writtenWith(t.file.Changed) < checkoutFiles
		}
	}
	return state.Secret{}, false
}

func holdFor(cause state.Cause, secret state.Secret) state.Hold {
	if secret.Origin == "" {
		cause = state.Inherited
	}
	return state.Hold{Cause: cause, Origin: secret.Origin}
}

// cameTogether reports whether the file is no copy of a private one, since that has only just appeared itself.
func (t trace) cameTogether(secret state.Secret) bool {
	if t.First && secret.Origin != "" {
		return true
	}
	changed, isNew := t.newcomers[secret.Name]
	gap := t.file.Changed.Sub(changed)
	return isNew && (gap < 0 || gap < together && t.writtenWith(t.file.Changed) >= checkoutFiles)
}

// writtenWith counts the scan's files that changed at about the same time, up to checkoutFiles.
func (j *Judge) writtenWith(at time.Time) (files int) {
	for _, changed := range j.changes {
		if changed.Sub(at).Abs() < together {
			files++
		}
		if files == checkoutFiles {
			break
		}
	}
	return files
}
