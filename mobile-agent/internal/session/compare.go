package session

import (
	"errors"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/intake"
	"github.com/fieldcast/fieldcast/protocol"
)

var (
	errNoRules = errors.New("home has rules for this site that keep files from readers, and this folder has none, so nothing is published: " +
		"`mobile-agent fetch FOLDER` brings " + folder.RulesFile + " back; or write one, with private = [] if all is to be public")
	errOnlyHomeKnows = errors.New("only home knows what the site's earlier device kept private, so nothing is published until it can be reached")
)

// comparison keeps a new device, or a state that was lost or put back, from publishing what the site
// had as private. Nothing is announced until it is done.
type comparison struct {
	phase comparisonPhase
	// files are home's, as far as they have come, and rules those that home has.
	files []protocol.File
	rules folder.Rules
}

// comparisonPhase is zero until it is decided whether to compare.
type comparisonPhase int

const (
	// listingHome waits for pages of FILES, and listedHome for the folder to have rules.
	listingHome comparisonPhase = iota + 1
	listedHome
	// judging waits for the intake.
	judging
	compared
)

// compare takes the comparison as far as it can go now. It returns an obstacle if only a person, or home, can let it go on.
func (s *session) compare(view intake.View) (obstacle, err error) {
	c := &s.comparison
	if c.phase == compared || c.phase == listingHome {
		return nil, nil
	}
	due, err := s.Intake.State.Comparison()
	switch {
	case err != nil:
	case !due.NewEpoch:
		c.phase = compared
	case s.kind.Mirror:
		return s.compareAtMirror()
	case c.phase == listedHome && view.Rules.Blank() && c.rules.Protects():
		return errNoRules, nil
	case c.phase == listedHome:
		var ours protocol.Epoch
		if due.OldCopy {
			ours = s.Member.Grant.Epoch
		}
		s.Intake.Compare(c.files, ours)
		*c = comparison{phase: judging}
	case c.phase == judging:
	case due.OldCopy, s.inherited.Private > 0, s.inherited.Files > 0 && view.Rules.Blank() && s.lodged != protocol.Digest{}:
		c.phase = listingHome
		err = s.conn.Send(&protocol.List{})
	default:
		c.phase = compared
		err = s.Intake.State.Compared()
	}
	return nil, err
}

// compareAtMirror lets a device go on that has published before, or has replaced no other.
func (s *session) compareAtMirror() (obstacle, err error) {
	told, err := s.Intake.State.Told()
	if told == 0 && !s.Member.Grant.Epoch.First() {
		return errOnlyHomeKnows, err
	}
	s.comparison.phase = compared
	return nil, err
}

// takeHomeFiles takes a page of the answer to the comparison's LIST.
func (s *session) takeHomeFiles(page *protocol.Files) error {
	c := &s.comparison
	if len(c.files) == 0 {
		c.rules, _ = folder.ParseRules("home's rules", page.Rules) // An agent lodges only rules that it has read.
	}
	c.files = append(c.files, page.Files...)
	if page.More && len(page.Files) > 0 {
		return s.conn.Send(&protocol.List{After: c.files[len(c.files)-1].Entry})
	}
	c.phase = listedHome
	return nil
}
