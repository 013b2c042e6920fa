package links

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// NewToken returns the secret of a new link, and the digest under which the link is kept.
func NewToken() (string, protocol.Digest) {
	token := strings.ToLower(rand.Text())
	return token, sha256.Sum256([]byte(token))
}

// ID is the short name of a link. It is the start of the digest, so it opens nothing.
func ID(digest protocol.Digest) string { return hex.EncodeToString(digest[:4]) }

// Listed is a link as `share --json` and the console show it. Fields are added, never removed.
type Listed struct {
	ID string `json:"id"`
	// Kind is file, folder, site, live or upload. Target is the path or the name, and empty for the site.
	Kind    string    `json:"kind"`
	Target  string    `json:"target"`
	Expires time.Time `json:"expires"`
	// Room is the bytes that an upload link still takes.
	Room    int64 `json:"room"`
	Revoked bool  `json:"revoked"`
	// Confirmed says that home has heard of the link as it stands. It is true of an upload link, which needs no home.
	Confirmed bool `json:"confirmed"`
	// Opens and Standing say all this to people.
	Opens    string `json:"opens"`
	Standing string `json:"standing"`
}

// List returns every link that may still work: the private links, and then the upload links, each the oldest first.
func List(st *state.State) ([]Listed, error) {
	list, err := st.Links()
	if err != nil {
		return nil, err
	}
	inboxes, err := st.Inboxes()
	if err != nil {
		return nil, err
	}
	all := []Listed{}
	for _, link := range unexpired(list).Links {
		all = append(all, listLink(link, list.Heard))
	}
	for _, inbox := range inboxes {
		all = append(all, Listed{ID: ID(inbox.Digest), Kind: "upload", Target: string(inbox.Path), Expires: time.Unix(inbox.Expires, 0).UTC(),
			Room: inbox.Room, Confirmed: true, Opens: "uploads to " + string(inbox.Path) + "/",
			Standing: "takes " + humanize.Bytes(uint64(inbox.Room)) + " more, on the local network"})
	}
	return all, nil
}

func listLink(link state.Link, heard int64) Listed {
	l := Listed{ID: ID(link.Digest), Target: string(link.Path), Expires: time.Unix(link.Expires, 0).UTC(), Revoked: isRevoked(link)}
	switch {
	case link.Live != "":
		l.Kind = "live"
		l.Target = string(link.Live)
		l.Opens = "the stream or feed " + l.Target
	case link.Path == "":
		l.Kind = "site"
		l.Opens = "the whole site, with every private file"
	case link.Folder:
		l.Kind = "folder"
		l.Opens = "everything in " + l.Target + "/"
	default:
		l.Kind = "file"
		l.Opens = l.Target
	}
	switch {
	case l.Revoked:
		l.Standing = "revoked here, but works until home has heard"
	case link.Made > heard:
		l.Standing = "home has not confirmed it yet"
	default:
		l.Confirmed = true
		l.Standing = "works"
	}
	return l
}
