// Package links keeps a site's private links, and home told of them. The agent's list is
// the one that counts, so a link can be made offline, and no restore brings one back.
package links

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Links is safe for concurrent use.
type Links struct {
	state *state.State

	mu      sync.Mutex
	list    state.LinkList
	changed wakeup.Change
}

// Open reads the links of a state.
func Open(st *state.State) (*Links, error) {
	list, err := st.Links()
	return &Links{state: st, list: list}, err
}

// Expiry returns when a link that is made now ends, in seconds since 1970.
func Expiry(lifetime time.Duration) int64 {
	return time.Now().Add(lifetime).Add(time.Second - 1).Unix()
}

// unexpired returns a copy of a list without the links that have expired.
func unexpired(list state.LinkList) state.LinkList {
	now := time.Now().Unix()
	list.Links = slices.DeleteFunc(slices.Clone(list.Links), func(link state.Link) bool { return link.Expires <= now })
	return list
}

// holding returns the links that have neither expired nor been revoked.
func holding(list state.LinkList) []state.Link {
	return slices.DeleteFunc(unexpired(list).Links, isRevoked)
}

func isRevoked(link state.Link) bool { return link.Revoked != 0 }

// current returns the list, which must not be changed, and a channel that closes when there is another.
func (l *Links) current() (state.LinkList, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.list, l.changed.Next().Done()
}

// save makes a list the current one. The caller holds l.mu.
func (l *Links) save(list state.LinkList) error {
	if err := l.state.SetLinks(list); err != nil {
		return err
	}
	l.list = list
	l.changed.Signal()
	return nil
}

// Add makes a link for the token with a digest.
func (l *Links) Add(digest protocol.Digest, target state.Target, lifetime time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(holding(l.list)) >= protocol.MaxLinks {
		return fmt.Errorf("a site has at most %d links: revoke some, or share a folder", protocol.MaxLinks)
	}
	list := unexpired(l.list)
	list.Serial++
	list.Links = append(list.Links, state.Link{Target: target, Digest: digest, Expires: Expiry(lifetime), Made: list.Serial})
	return l.save(list)
}

// Revoke ends the chosen links, and reports whether there was any. Each stays in the list
// until home has heard, and until then can be chosen again.
func (l *Links) Revoke(chosen func(protocol.Digest) bool) (found bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	list := unexpired(l.list)
	for i, link := range list.Links {
		if !chosen(link.Digest) {
			continue
		}
		found = true
		if !isRevoked(link) {
			list.Serial = l.list.Serial + 1
			list.Links[i].Revoked = list.Serial
		}
	}
	if list.Serial == l.list.Serial {
		return found, nil
	}
	return true, l.save(list)
}

// Holding returns the links that have neither expired nor been revoked.
func (l *Links) Holding() []state.Link {
	list, _ := l.current()
	return holding(list)
}

// For returns the links that admit to a stream or a feed now.
func (l *Links) For(live protocol.Name) (digests []protocol.Digest) {
	for _, link := range l.Holding() {
		if link.Live == live {
			digests = append(digests, link.Digest)
		}
	}
	return digests
}
