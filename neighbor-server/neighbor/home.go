package neighbor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/protocol"
)

// unreachable is a failure to join that may pass with time.
type unreachable struct{ error }

func passing(err error) bool {
	_, ok := errors.AsType[unreachable](err)
	return ok
}

// parseInvite returns nil if no invite was given.
func parseInvite(text string) (*protocol.Invite, error) {
	if text == "" {
		return nil, nil
	}
	invite, err := protocol.ParseInvite(text)
	return &invite, err
}

// join returns the neighbor's membership, redeeming invite if that is still to
// do. With an error that is passing, the membership holds the key alone.
func (s *server) join(ctx context.Context, invite *protocol.Invite) (member.Member, error) {
	m, err := member.Load(s.Data)
	notJoined := errors.Is(err, member.ErrNotJoined)
	switch {
	case notJoined && invite == nil:
		return m, fmt.Errorf("%w: run `home-server invite NAME --role neighbor` there, and pass the line to --join", err)
	case invite == nil || err != nil && !notJoined:
		return m, err
	}
	m, err = member.Join(ctx, s.Data, *invite, protocol.RoleNeighbor, s.Network, s.Random)
	_, onDisk := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, channel.ErrStranger):
		return m, fmt.Errorf("%w: ask for a new invite", err)
	case err == nil || onDisk || refused(err):
		return m, err
	}
	return m, unreachable{err}
}

// refused reports whether home has said a no that trying again will not change.
func refused(err error) bool {
	switch protocol.CodeOf(err) {
	case protocol.CodeInviteInvalid, protocol.CodeInviteUsed, protocol.CodeInviteExpired,
		protocol.CodeForbidden, protocol.CodeFenced, protocol.CodeBadSignature, protocol.CodeRevision:
		return true
	}
	return false
}

func (s *server) keepJoining(ctx context.Context, invite *protocol.Invite, cause error) (m member.Member, err error) {
	s.Log.Warn("cannot join yet; trying again", "cause", cause)
	trying, done := context.WithCancel(ctx)
	defer done()
	err = cause
	backoff.Forever(trying, s.Random, func() bool {
		if m, err = s.join(ctx, invite); !passing(err) {
			done()
		}
		return false
	})
	return m, err
}

// stayWithHome keeps a session with home until ctx ends or home refuses.
func (s *server) stayWithHome(ctx context.Context, m member.Member) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	present := &protocol.Present{URLs: serve.URLs(s.PeerURL, "https", s.secure.Addr()), PublicURL: strings.TrimRight(s.PublicURL, "/")}
	ready, warned := s.Ready, false
	backoff.Forever(ctx, s.Random, func() bool {
		conn, err := m.Dialer(s.Network, s.Random).Dial(ctx, m.Home, m.Grant)
		if conn != nil {
			_ = conn.Send(present) // ServeHome reports a channel that has ended.
			s.Log.Info("connected to home", "as", m.Grant.Name, "home", conn.URL)
			if ready != nil {
				ready(serve.URLs(s.PublicURL, "http", s.plain.Addr())[0])
			}
			ready, warned = nil, false
			err = s.relay.ServeHome(conn)
		}
		if refused(err) {
			giveUp(err)
		} else if !warned && ctx.Err() == nil {
			s.Log.Warn("not connected to home; trying again", "cause", err)
			warned = true
		}
		return conn != nil
	})
	return context.Cause(ctx)
}
