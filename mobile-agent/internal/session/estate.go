package session

import (
	"crypto/sha256"
	"errors"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
	"github.com/fieldcast/fieldcast/protocol"
)

var errSiteHeld = errors.New("home was restored from a backup, and serves nothing of the site while it has files of an earlier device that this folder lacks: " +
	"`mobile-agent fetch FOLDER` brings them here, `publish --confirm-deletions` deletes them, and the operator's `home-server release` serves them")

// estate is what passes between the devices of a site: its rules, and the files that an
// earlier device has left at home.
type estate struct {
	inherited protocol.Inheritance
	// lodged is the digest of the rules that home has, and rules those last compared with it.
	lodged protocol.Digest
	rules  *folder.Rules
	// listing says that a LIST is under way, and settled that the inherited files have been dealt with.
	listing, settled, warned bool
	// heard says that home has been told all, and has since counted the inherited files.
	heard bool
	// siteHeld says that home serves nothing of the site, since it was restored from a backup.
	siteHeld bool
}

func (e *estate) hear(m *protocol.Stats) {
	e.heard = e.heard || m.Told
	e.siteHeld = m.Held
	if e.inherited = m.Inherited; m.Rules != (protocol.Digest{}) {
		e.lodged = m.Rules
	}
}

func (e *estate) unsettled() bool { return e.inherited.Files > 0 && !e.settled }

func (s *session) warn(err error) error {
	if !s.warned {
		s.warned = true
		s.Log.Warn(err.Error())
	}
	return err
}

// lodge keeps a copy of the rules at home.
func (s *session) lodge(rules *folder.Rules) error {
	if rules == s.rules || rules.Text == nil || s.kind.Mirror {
		return nil
	}
	var digest protocol.Digest
	if s.rules = rules; len(rules.Text) > 0 {
		digest = sha256.Sum256(rules.Text)
	}
	if len(rules.Text) > protocol.MaxRulesBytes {
		s.Log.Warn(folder.RulesFile + " is over 64 KiB, so home keeps no copy of it")
	} else if digest != s.lodged {
		s.lodged = digest
		return s.conn.Send(&protocol.Rules{Text: rules.Text})
	}
	return nil
}

// settle deals with the inherited files, once all of the folder's have been told.
func (s *session) settle(told bool) error {
	if s.settled {
		s.update(func(r *Report) { r.Inherited = s.inherited.Files })
	}
	if !told || !s.unsettled() || !s.heard || s.listing {
		return nil
	}
	if s.listing = s.Disown; s.listing {
		return s.conn.Send(&protocol.List{Inherited: true})
	}
	s.settled = true
	s.Log.Warn(status.Inherited(s.inherited.Files))
	return s.settle(told)
}

// disown deletes a page of the inherited files.
func (s *session) disown(page *protocol.Files) error {
	if !s.listing {
		return nil
	}
	if err := s.Intake.Disown(page.Files); err != nil {
		return err
	}
	if page.More && len(page.Files) > 0 {
		return s.conn.Send(&protocol.List{Inherited: true, After: page.Files[len(page.Files)-1].Entry})
	}
	s.listing, s.settled, s.Disown = false, true, false
	return nil
}
