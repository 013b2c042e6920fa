package links

import (
	"context"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

func message(list state.LinkList) *protocol.Links {
	m := &protocol.Links{Serial: list.Serial, Links: []protocol.Link{}}
	for _, link := range holding(list) {
		m.Links = append(m.Links, protocol.Link{Digest: link.Digest, Path: link.Path, All: link.Path == "" && link.Live == "",
			Live: link.Live, Seconds: max(link.Expires-time.Now().Unix(), 0)})
	}
	return m
}

// Tell sends the links at the start of a session and at each change, until it ends.
func (l *Links) Tell(conn *channel.Conn) {
	for told := int64(0); conn.Context().Err() == nil; {
		list, changed := l.current()
		if list.Serial != told {
			_ = conn.Send(message(list)) // The loop ends with the channel.
			told = list.Serial
		}
		select {
		case <-changed:
		case <-conn.Context().Done():
		}
	}
}

// Confirm takes home's answer, and forgets the revoked links that it covers.
func (l *Links) Confirm(m *protocol.Linked) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m.Serial <= l.list.Heard || m.Serial > l.list.Serial {
		return
	}
	list := unexpired(l.list)
	list.Heard = m.Serial
	list.Links = slices.DeleteFunc(list.Links, func(link state.Link) bool { return isRevoked(link) && link.Revoked <= m.Serial })
	_ = l.save(list) // If this fails, the links stay unconfirmed until the next session tells them again.
}

// Revoking reports whether home has yet to confirm a revocation. The channel closes when the links change.
func (l *Links) Revoking() (bool, <-chan struct{}) {
	list, changed := l.current()
	return slices.ContainsFunc(unexpired(list).Links, isRevoked), changed
}

// Await reports whether home has the links as they stand, by the time that ctx ends.
func (l *Links) Await(ctx context.Context) bool {
	for {
		list, changed := l.current()
		if heard := list.Heard >= list.Serial; heard || ctx.Err() != nil {
			return heard
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
