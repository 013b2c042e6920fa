package privacy

import (
	"slices"
	"strings"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// mostMemberNames bounds the names of an archive's files that are looked up.
const mostMemberNames = 256

// byMembers finds an archive that has a private file: its content, or its path under whatever folders it was packed from.
func (t trace) byMembers() (state.Hold, error) {
	var names []string
	for member := range t.file.Members() {
		secrets, err := t.secretsWithContent(member.Digest)
		if hold := t.pick(state.Packed, secrets); err != nil || hold.Cause != "" {
			return hold, err
		}
		if len(names) < mostMemberNames {
			names = append(names, t.privateEndings(member.Name)...)
		}
	}
	if len(names) == 0 {
		return state.Hold{}, nil
	}
	secrets, err := t.State.SecretsNamed(names)
	for _, secret := range t.unread {
		if slices.Contains(names, secret.Name) {
			secrets = append(secrets, secret)
		}
	}
	return t.pick(state.Packed, secrets), err
}

// secretsWithContent returns none if a public file has that content too.
func (t trace) secretsWithContent(digest protocol.Digest) ([]state.Secret, error) {
	secrets, err := t.State.SecretsWithDigest(digest)
	if err != nil || len(secrets) == 0 {
		return nil, err
	}
	if public, err := t.State.WasPublic(t.next.Path, digest); err != nil || public {
		return nil, err
	}
	return secrets, nil
}

// mostFolders bounds the leading folders that are taken off a name in an archive.
const mostFolders = 16

// privateEndings returns the forms of a name, with and without its leading folders, that the rules make private.
func (t trace) privateEndings(name string) (endings []string) {
	for range mostFolders {
		if name != "" && t.Rules.IsPrivateByPattern(name) {
			endings = append(endings, name)
		}
		_, name, _ = strings.Cut(name, "/")
	}
	return endings
}
