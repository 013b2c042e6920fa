package privacy

import (
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// secretsAtHome returns home's private files as secrets. The state that published them may have held
// some that the rules do not cover. Those have no origin, and are known again by their paths too.
func secretsAtHome(atHome []protocol.File, rules *folder.Rules) (secrets []state.Secret) {
	public := map[protocol.Digest]bool{}
	for _, f := range atHome {
		if !f.Private {
			public[f.Digest] = true
		}
	}
	for _, f := range atHome {
		secret := state.Secret{Name: string(f.Path), Size: f.Size}
		if rules.IsPrivateByPattern(secret.Name) {
			secret.Origin = secret.Name
		} else if rules.IsPrivate(secret.Name) {
			continue // Readers get a copy of this photo.
		}
		if f.Size >= leastSecretBytes && !public[f.Digest] {
			secret.Digest = f.Digest
		}
		if f.Private {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// RememberPrivate has the state hold home's private files when they appear in the folder, unless the rules cover them.
func RememberPrivate(atHome []protocol.File, rules *folder.Rules, st *state.State) error {
	return st.AddSecrets(secretsAtHome(atHome, rules)...)
}

// Inherit is RememberPrivate for a state that has files already: that of a new device, or one that was
// lost or put back. It returns new versions, which are held, of those that the state has taken for public.
func Inherit(atHome []protocol.File, rules *folder.Rules, st *state.State) (held []state.File, err error) {
	secrets := secretsAtHome(atHome, rules)
	if err := st.AddSecrets(secrets...); err != nil {
		return nil, err
	}
	byPath, byDigest := map[protocol.Path]state.Secret{}, map[protocol.Digest]state.Secret{}
	for _, secret := range secrets {
		byDigest[secret.Digest] = secret
		if secret.Origin == "" {
			byPath[protocol.Path(secret.Name)] = secret
		}
	}
	files, err := st.Under("")
	for _, f := range files {
		secret, is := byPath[f.Path]
		if !is {
			secret, is = byDigest[f.Digest]
		}
		if is && !f.Private && !f.Confirmed {
			f.Private, f.Hold = true, holdFor(state.Copied, secret)
			held = append(held, f.Renewed())
		}
	}
	return held, err
}
