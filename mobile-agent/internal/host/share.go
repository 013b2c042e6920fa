package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/lan"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/links"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// confirmTime is how long a change of the links waits for home's word.
const confirmTime = 10 * time.Second

// ErrWholeSite refuses a link to the published folder itself, unless that is said to be meant.
var ErrWholeSite = errors.New("that is the published folder itself, so the link would open every private file of the site")

// Share asks for a link to a stream or a feed, or else to a path, or for a link's end.
type Share struct {
	// Path is as its user has typed it. WholeSite says that it may be the published folder itself.
	Path      string
	WholeSite bool
	Live      protocol.Name `json:",omitempty"`
	Lifetime  time.Duration
	// Revoke is a link's ID, address or token, or "all".
	Revoke string
	// Room, unless 0, makes it a link by which so many bytes can be added to the folder at Path.
	Room int64
}

// Shared is the answer to a Share. Confirmed says that home knows, or has no need to.
type Shared struct {
	ID, URL   string
	Confirmed bool
}

// Share makes or revokes a private link or an upload link.
func (h *Host) Share(ctx context.Context, s Share) (Shared, error) {
	switch {
	case s.Revoke != "":
		return h.revoke(ctx, strings.TrimSpace(s.Revoke))
	case s.Room > 0:
		return h.makeInbox(s)
	}
	return h.makeLink(ctx, s)
}

// awaitHome reports whether home has the links as they stand, after a short wait.
func (h *Host) awaitHome(ctx context.Context, revoking bool) bool {
	wait := confirmTime
	report := h.Link.Report()
	// An agent that is offline for its budget's sake still connects to tell of a revocation.
	_, byChoice := errors.AsType[*budget.Hold](report.Problem)
	willConnect := byChoice && revoking
	if !report.Online && report.Problem != nil && !willConnect {
		wait = time.Second
	}
	ctx, release := context.WithTimeout(ctx, wait)
	defer release()
	return h.Link.Links.Await(ctx)
}

func (h *Host) revoke(ctx context.Context, typed string) (Shared, error) {
	chosen := chooser(typed)
	inboxes, err := h.State.Inboxes()
	if err != nil {
		return Shared{}, err
	}
	foundInbox := false
	for _, inbox := range inboxes {
		if !chosen(inbox.Digest) {
			continue
		}
		foundInbox = true
		if err := h.State.RevokeInbox(inbox.Digest); err != nil {
			return Shared{}, err
		}
	}
	foundLink, err := h.Link.Links.Revoke(chosen)
	switch {
	case err != nil:
		return Shared{}, err
	case foundLink:
		return Shared{Confirmed: h.awaitHome(ctx, true)}, nil
	case foundInbox || typed == "all":
		return Shared{Confirmed: true}, nil
	}
	return Shared{}, errors.New("that is none of this agent's links, or it has expired or been revoked already: `mobile-agent share` lists them, with their IDs")
}

// chooser returns the test for the links that are meant by an ID, an address, a token or "all".
func chooser(typed string) func(protocol.Digest) bool {
	token := typed
	for _, route := range []string{protocol.LinkRoute, lan.InboxRoute} {
		if _, rest, found := strings.Cut(typed, route); found {
			token = rest
			break
		}
	}
	token, _, _ = strings.Cut(token, "/")
	return func(digest protocol.Digest) bool {
		return typed == "all" || strings.EqualFold(typed, links.ID(digest)) || digest == sha256.Sum256([]byte(token))
	}
}

func (h *Host) makeInbox(s Share) (Shared, error) {
	p, none := h.published()
	if none != nil || p.nearby == nil {
		return Shared{}, errors.New("an upload link works on the local network: run mobile-agent publish FOLDER --lan :7071 first")
	}
	path, err := folder.Within(p.Intake.Folder.Dir, s.Path)
	if err != nil {
		return Shared{}, err
	}
	if info, absent := os.Lstat(filepath.Join(p.Intake.Folder.Dir, string(path))); path == "" || folder.Hidden(string(path)) || absent == nil && !info.IsDir() {
		return Shared{}, fmt.Errorf("%q is no subfolder that is published: name one, such as photos; it need not exist yet", cmp.Or(s.Path, "."))
	}
	token, digest := links.NewToken()
	if err := h.State.AddInbox(state.Inbox{Digest: digest, Path: path, Room: s.Room, Expires: links.Expiry(s.Lifetime)}); err != nil {
		return Shared{}, err
	}
	return Shared{ID: links.ID(digest), URL: p.nearby.URL + lan.InboxRoute + token + "/", Confirmed: true}, nil
}

func (h *Host) makeLink(ctx context.Context, s Share) (Shared, error) {
	target, err := h.target(s)
	if err != nil {
		return Shared{}, err
	}
	token, digest := links.NewToken()
	add := func() error { return h.Link.Links.Add(digest, target, s.Lifetime) }
	if target.Live != "" {
		err = h.Link.Live.Share(target.Live, add)
	} else {
		err = add()
	}
	if err != nil {
		return Shared{}, err
	}
	path := protocol.LinkRoute + token + "/" + string(target.Path)
	if target.Folder && target.Path != "" {
		path += "/"
	}
	home := cmp.Or(h.Link.Report().HomeURL, h.Link.Member.HomeURL)
	return Shared{ID: links.ID(digest), URL: home + (&url.URL{Path: path}).EscapedPath(), Confirmed: h.awaitHome(ctx, false)}, nil
}
