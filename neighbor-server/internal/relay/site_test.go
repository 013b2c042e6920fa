package relay

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/fieldcast/fieldcast/internal/rulings"
	"github.com/fieldcast/fieldcast/protocol"
)

func TestAHoldOutlastsItsAgentsSessionUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New(Config{})
		defer r.Close()
		// The agent's clock is decades behind.
		hold := protocol.Hold{Seconds: 3600, Until: 3600}
		r.mu.Lock()
		r.rulings = rulings.New(protocol.Key{})
		s := r.site("camp")
		s.declare(protocol.Live{Sources: []protocol.Source{
			{ID: "1", Name: "wind", Kind: protocol.KindFeed, Held: &hold},
			{ID: "2", Name: "secret", Kind: protocol.KindFeed, Held: &hold, Private: true},
		}})
		(&agent{site: s}).leave(nil)
		r.mu.Unlock()
		expect := func(name protocol.Name, want protocol.Code) {
			t.Helper()
			r.mu.Lock()
			defer r.mu.Unlock()
			if _, err := r.show("camp", name, protocol.KindFeed, protocol.Digest{}); protocol.CodeOf(err) != want {
				t.Errorf("%s: got %v, want %s", name, err, want)
			}
		}
		time.Sleep(59 * time.Minute)
		expect("wind", protocol.CodeHeld)
		expect("secret", protocol.CodeNotLive)
		time.Sleep(2 * time.Minute)
		expect("wind", protocol.CodeNotLive)
	})
}
