package protocol

import (
	"encoding/base32"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"
)

// Invite lets one party join a home server, once.
type Invite struct {
	// Name is what the party will be called.
	Name Name
	// URLs are home's addresses for peers, any of which will do.
	URLs   []string
	Home   Key
	Secret [16]byte
}

const invitePrefix = "fieldcast1-"

var inviteEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// String returns the one line that an operator passes on. It is a secret.
func (i Invite) String() string {
	body := slices.Concat(i.Home[:], i.Secret[:], []byte(string(i.Name)+" "+strings.Join(i.URLs, " ")))
	return invitePrefix + inviteEncoding.EncodeToString(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
}

// unmangle undoes what mail and chat programs do to a long word: they wrap it, with
// white space or invisible marks, capitalise it, and leave it in quotes.
func unmangle(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.White_Space, unicode.Cf) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
	return strings.TrimFunc(text, func(r rune) bool { return unicode.In(r, unicode.Punct, unicode.Symbol) })
}

// ParseInvite reads what String wrote, also after a trip through a chat program.
func ParseInvite(text string) (Invite, error) {
	text, ok := strings.CutPrefix(unmangle(text), invitePrefix)
	if !ok {
		return Invite{}, Errorf(CodeInviteInvalid, "that is not an invite: paste the line that `home-server invite` printed, which begins with %s", invitePrefix)
	}
	var invite Invite
	const fixed = len(invite.Home) + len(invite.Secret)
	raw, err := inviteEncoding.DecodeString(text)
	end := len(raw) - crc32.Size
	if err != nil || end <= fixed || inviteEncoding.EncodeToString(raw) != text ||
		crc32.ChecksumIEEE(raw[:end]) != binary.BigEndian.Uint32(raw[end:]) {
		return Invite{}, Errorf(CodeInviteInvalid, "the invite is cut short or mistyped: copy the whole line again")
	}
	copy(invite.Secret[:], raw[copy(invite.Home[:], raw):])
	name, urls, _ := strings.Cut(string(raw[fixed:end]), " ")
	invite.URLs = strings.Fields(urls)
	if invite.Name, err = ParseName(name); err != nil || len(invite.URLs) == 0 {
		return Invite{}, Errorf(CodeInviteInvalid, "the invite lacks a name or an address: ask for a new one")
	}
	return invite, nil
}
