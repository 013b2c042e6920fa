package privacy

import (
	"path"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

const (
	// A new private file and a new public one that are written within together came from one source, as in a checkout.
	together = time.Second
	// mostCompared bounds the unread private files that one file is compared with.
	mostCompared = 16
)

// tracer is what a scan knows beyond the state.
type tracer struct {
	// unread are the private files whose present bytes the state may lack. unreadByHead sorts them, once that is needed.
	unread       []state.Secret
	unreadByHead map[int64][]state.Secret
	// newcomers has when each of those changed that the state did not know at all.
	newcomers map[string]time.Time
	// vanished has, by the last part of their names, the private files that went while the agent was not running.
	vanished map[string]state.Secret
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

// NoteVanished tells of a file that went while the agent was not running. If it was also saved anew,
// only its name is left to know it by.
func (j *Judge) NoteVanished(old state.File) {
	if secret, is := j.secretAt(old); is {
		if j.vanished == nil {
			j.vanished = map[string]state.Secret{}
		}
		j.vanished[path.Base(old.Name)] = secret
	}
}

// trace returns a hold if a file goes back to something private.
func (j *Judge) trace(next, old state.File, file *folder.Opened) (state.Hold, error) {
	if has, err := j.State.HasSecrets(); err != nil || !has && len(j.unread) == 0 {
		return state.Hold{}, err
	}
	// pick passes over what the file itself was before a person made it public.
	pick := func(cause state.Cause, secrets []state.Secret) state.Hold {
		for _, secret := range secrets {
			switch {
			case secret.Origin == next.Name, secret.Name == next.Name && old.Path != "":
			case cause == state.Copied && j.cameTogether(secret, file):
			default:
				return holdFor(cause, secret)
			}
		}
		return state.Hold{}
	}
	// The surest evidence comes first, since it gives the best reason.
	for _, step := range []func() (state.Hold, error){
		func() (state.Hold, error) {
			if old.Path != "" {
				return state.Hold{}, nil
			}
			return j.traceFolder(path.Dir(next.Name))
		},
		func() (state.Hold, error) {
			secrets, err := j.State.SecretsWithIdentity(next.Identity)
			return pick(state.Moved, secrets), err
		},
		func() (state.Hold, error) {
			if old.Path != "" {
				return state.Hold{}, nil
			}
			return j.traceInherited(next)
		},
		func() (state.Hold, error) {
			secrets, err := j.sameContent(next, old, file)
			return pick(state.Copied, secrets), err
		},
	} {
		if hold, err := step(); err != nil || hold.Cause != "" {
			return hold, err
		}
	}
	if secret, vanished := j.vanished[path.Base(next.Name)]; vanished && old.Path == "" {
		public, err := j.State.WasPublic(next.Path, next.Digest)
		if !public {
			return holdFor(state.Moved, secret), err
		}
	}
	return state.Hold{}, nil
}

func holdFor(cause state.Cause, secret state.Secret) state.Hold {
	if secret.Origin == "" {
		cause = state.Inherited
	}
	return state.Hold{Cause: cause, Origin: secret.Origin}
}

// cameTogether reports whether a file is no copy of a private one, since that has only just appeared itself.
func (j *Judge) cameTogether(secret state.Secret, file *folder.Opened) bool {
	changed, isNew := j.newcomers[secret.Name]
	return j.First && secret.Origin != "" || isNew && file.Changed.Sub(changed) < together
}

// traceFolder returns a hold if a folder, or one above it, was private under another name.
func (j *Judge) traceFolder(name string) (state.Hold, error) {
	if hold, traced := j.folders[name]; traced || name == "." {
		return hold, nil
	}
	hold, err := j.traceFolder(path.Dir(name))
	if err != nil {
		return hold, err
	}
	if hold.Cause == "" {
		secrets, err := j.State.SecretsWithIdentity(j.Folder.Identity(name))
		if err != nil {
			return hold, err
		}
		for _, secret := range secrets {
			if secret.Name != name+"/" && strings.HasSuffix(secret.Name, "/") {
				hold = holdFor(state.InFolder, secret)
			}
		}
	}
	if j.folders == nil {
		j.folders = map[string]state.Hold{}
	}
	j.folders[name] = hold
	return hold, nil
}

// traceInherited returns a hold if home has a private file at the same path.
func (j *Judge) traceInherited(f state.File) (state.Hold, error) {
	secrets, err := j.State.InheritedSecrets(f.Path)
	if len(secrets) == 0 {
		return state.Hold{}, err
	}
	return holdFor(state.Inherited, secrets[0]), nil
}

// sameContent returns the secrets that a file is a copy of: whole, in part, or with more at its end.
func (j *Judge) sameContent(next, old state.File, file *folder.Opened) ([]state.Secret, error) {
	if next.Size < leastSecretBytes {
		return nil, nil
	}
	if public, err := j.State.WasPublic(next.Path, next.Digest); err != nil || public {
		return nil, err
	}
	secrets, err := j.State.SecretsWithDigest(next.Digest)
	if err != nil || len(secrets) > 0 {
		return secrets, err
	}
	// A public log of which a private copy was once taken goes on being public.
	if next.Appended && old.Size >= folder.HeadBytes {
		return nil, nil
	}
	alike, err := j.State.SecretsWithHead(next.Head, next.Size)
	for _, secret := range append(alike, j.unreadWithHead(next.Head)...) {
		if secret.Name != next.Name && file.Overlaps(j.Folder, secret.Name) {
			secrets = append(secrets, secret)
		}
	}
	return secrets, err
}

func (j *Judge) unreadWithHead(head int64) []state.Secret {
	if j.First {
		return nil
	}
	if j.unreadByHead == nil {
		j.unreadByHead = map[int64][]state.Secret{}
		for _, secret := range j.unread {
			if head, err := j.Folder.Head(secret.Name); err == nil && len(j.unreadByHead[head]) < mostCompared {
				j.unreadByHead[head] = append(j.unreadByHead[head], secret)
			}
		}
	}
	return j.unreadByHead[head]
}
