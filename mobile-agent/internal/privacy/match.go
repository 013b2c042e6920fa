package privacy

import (
	"path"
	"strings"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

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
			if head, _, err := j.Folder.Head(secret.Name); err == nil && len(j.unreadByHead[head]) < mostCompared {
				j.unreadByHead[head] = append(j.unreadByHead[head], secret)
			}
		}
	}
	return j.unreadByHead[head]
}
