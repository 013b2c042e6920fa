package privacy

import (
	"path"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

// tracer is what a scan knows beyond the state.
type tracer struct {
	// unread are the private files whose present bytes the state may lack. unreadByHead sorts them, once that is needed.
	unread       []state.Secret
	unreadByHead map[int64][]state.Secret
	// newcomers has when each of those changed that the state did not know at all.
	newcomers map[string]time.Time
	// changes has when each of the scan's files changed.
	changes []time.Time
	// vanished has, by the last part of their names, the private files that have just gone.
	vanished map[string]state.Secret
	// vanishedShort are the first of those that have at most shortBytes.
	vanishedShort []state.Secret
	// folders has the holds of the folders that have been traced.
	folders map[string]state.Hold
}

// secretAt returns what a private file is known by.
func (j *Judge) secretAt(f state.File) (_ state.Secret, is bool) {
	if j.Rules.IsPrivateByPattern(f.Name) {
		return state.Secret{Name: f.Name, Origin: f.Name}, true
	}
	return state.Secret{Name: f.Name, Origin: f.Hold.Origin}, f.Hold.Lasting()
}

// NoteUnread tells of a file that is new or has changed, before any is decided on. old is what was recorded at its path, if anything.
func (j *Judge) NoteUnread(file folder.File, old state.File) {
	j.changes = append(j.changes, file.Changed)
	old.Name = file.Name
	secret, is := j.secretAt(old)
	if !is {
		return
	}
	j.unread = append(j.unread, secret)
	if old.Path == "" && !file.Changed.IsZero() {
		if j.newcomers == nil {
			j.newcomers = map[string]time.Time{}
		}
		j.newcomers[file.Name] = file.Changed
	}
}

// shortBytes is the size up to which a text may have too few lines for a sketch.
const shortBytes = 1 << 10

// NoteVanished tells of a file that has just gone. If it was also saved anew, its name or its size may be all
// that is left to know it by. A rebuild takes many pages away, and brings others of the same names.
func (j *Judge) NoteVanished(old state.File) {
	secret, is := j.secretAt(old)
	if !is || folder.IsMarkup(old.Name) {
		return
	}
	if j.vanished == nil {
		j.vanished = map[string]state.Secret{}
	}
	j.vanished[path.Base(old.Name)] = secret
	secret.Size = old.Size
	if old.Size >= leastSecretBytes && old.Size <= shortBytes && len(j.vanishedShort) < mostCompared {
		j.vanishedShort = append(j.vanishedShort, secret)
	}
}

// NoteFolder remembers a private folder, so that it is known again after a rename, whatever has become of its files.
func (j *Judge) NoteFolder(name string) error {
	if name == "" || !j.Rules.IsPrivateFolder(name) {
		return nil
	}
	return j.remember(state.Secret{Name: name + "/", Origin: name + "/", Identity: j.Folder.Identity(name)})
}

// NoteWaiting remembers a private file whose present bytes may not be read for a while. An editor may have saved it as a new file.
func (j *Judge) NoteWaiting(f state.File) error {
	secret, is := j.secretAt(f)
	if !is {
		return nil
	}
	secret.Identity = j.Folder.FileIdentity(f.Name)
	return j.remember(secret)
}

// NoteIgnored remembers a file that is private as well as ignored. It is never read whole, and is known again by its identity and its beginning.
func (j *Judge) NoteIgnored(name string) error {
	if !j.Rules.IsPrivateByPattern(name) {
		return j.NoteFolder(name)
	}
	head, size, unreadable := j.Folder.Head(name)
	if unreadable != nil {
		return j.NoteFolder(name)
	}
	secret := state.Secret{Name: name, Origin: name, Identity: j.Folder.FileIdentity(name), Head: head, Size: size}
	if size < leastSecretBytes {
		secret.Head = 0
	}
	return j.remember(secret)
}

// remember writes only if the secret is news, since each scan finds it again.
func (j *Judge) remember(secret state.Secret) error {
	if secret.Identity == "" && secret.Head == 0 {
		return nil
	}
	if known, err := j.State.HasSecret(secret); err != nil || known {
		return err
	}
	return j.State.AddSecrets(secret)
}
