package status

import (
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/live"
	"github.com/fieldcast/fieldcast/protocol"
)

func TestAHoldOnVideoNeedsAttentionOnlyWhileAStreamIsLive(t *testing.T) {
	const reason = "nobody can watch video"
	held := Budget{Holds: []Hold{{What: "video", Reason: reason}}, Notices: []string{reason}}
	for _, c := range []struct {
		live    []live.Status
		summary string
	}{
		{nil, "Up to date"},
		{[]live.Status{{Kind: protocol.KindFeed}}, "Up to date"},
		{[]live.Status{{Kind: protocol.KindStream}}, "Needs attention: " + reason},
	} {
		s := Status{Running: true, Online: true, Folder: "site", Budget: held, Live: c.live}
		s.Conclude()
		var printed strings.Builder
		if err := s.Print(&printed); err != nil {
			t.Fatal(err)
		}
		if s.Summary != c.summary || !strings.Contains(printed.String(), reason) {
			t.Errorf("with %+v, status says\n%s", c.live, &printed)
		}
	}
}

func TestAHoldOnFilesNeedsAttentionOnlyWhileHomeLacksOne(t *testing.T) {
	for _, c := range []struct {
		what              string
		pending, onlyHere int64
		concerns          int
	}{
		{"requests", 0, 0, 0}, {"requests", 0, 1, 1}, {"requests", 1, 0, 1},
		{"uploads", 0, 1, 0}, {"uploads", 1, 0, 1}, {"changes", 0, 0, 1},
	} {
		held := Budget{Holds: []Hold{{What: c.what, Reason: "they wait"}}, Notices: []string{"they wait"}}
		s := Status{Running: true, Online: true, Budget: held, Pending: Pending{Files: c.pending}, OnlyHere: Pending{Files: c.onlyHere}}
		s.Conclude()
		if len(s.Concerns) != c.concerns {
			t.Errorf("%+v has the concerns %q", c, s.Concerns)
		}
	}
}
