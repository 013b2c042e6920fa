package governor

import (
	"cmp"
	"strings"
	"testing"
	"time"
)

// share says how a link divides its rate, given the governor's word.
type share func(Decision) (live, uploads float64)

// steer runs a governor for a minute beside sources that make the given rate, and
// returns its last decision and words, and the average rates of the last 40 s.
func steer(settings Settings, produced float64, link share) (d Decision, words string, live, uploads float64) {
	g, s := New(settings), Sample{Time: time.Unix(0, 0), Watched: produced > 0, Ceiling: 16}
	for i := range 600 {
		d = g.Observe(s)
		l, u := link(d)
		s.Time, s.Active = s.Time.Add(100*ms), d.Limit
		s.Produced, s.Delivered, s.Uploaded = s.Produced+int64(produced/10), s.Delivered+int64(l/10), s.Uploaded+int64(u/10)
		if i >= 200 {
			live, uploads = live+l/400, uploads+u/400
		}
	}
	return d, g.Explain(s), live, uploads
}

// evenly gives live as much as each connection, but for a cap on uploads.
func evenly(d Decision) (live, uploads float64) {
	const rate = 1_200_000
	uploads = min(rate*float64(d.Limit)/float64(d.Limit+1), cmp.Or(d.Policy.MaxRate, rate))
	return rate - uploads, uploads
}

func TestLiveKeepsItsRateUnlessTheCountIsFixed(t *testing.T) {
	for _, c := range []struct {
		settings Settings
		keeps    bool
	}{
		{Settings{Kind: Connections}, true}, {Settings{Kind: Paced}, true},
		{Settings{Kind: Connections, Fixed: 10}, false}, {Settings{Kind: Off}, false},
	} {
		c.settings.LiveRate = 250_000
		if _, _, live, uploads := steer(c.settings, 1_500_000, evenly); live >= 250_000 != c.keeps || uploads < 700_000 {
			t.Errorf("%+v: live got %.0f and uploads %.0f", c.settings, live, uploads)
		}
	}
}

func TestTheCountIsFoundWithinItsBounds(t *testing.T) {
	// Each connection carries 40 KB/s, until the link is full with six.
	lossy := func(d Decision) (live, uploads float64) { return 0, 40_000 * float64(min(d.Limit, 6)) }
	if _, words, _, uploads := steer(Settings{Kind: Paced}, 0, lossy); uploads < 230_000 || !strings.Contains(words, "nothing live") {
		t.Errorf("uploads got %.0f: %s", uploads, words)
	}
	if _, _, _, uploads := steer(Settings{Kind: Paced, Max: 3}, 0, lossy); uploads < 110_000 || uploads > 120_001 {
		t.Errorf("with at most three, uploads got %.0f", uploads)
	}
}

func TestOnlyThePapersGovernorStopsUploads(t *testing.T) {
	short := func(d Decision) (live, uploads float64) { return 50_000, 1000 * float64(d.Limit) }
	for kind, want := range map[Kind]int{Connections: 0, Paced: 1} {
		if d, _, _, _ := steer(Settings{Kind: kind}, 100_000, short); d.Limit != want || !strings.HasPrefix(d.Reason, "live falls short") {
			t.Errorf("%s: %+v", kind, d.Count)
		}
	}
}

func TestACapBoundsTheCount(t *testing.T) {
	capped := func(d Decision) (live, uploads float64) { return 0, d.Policy.MaxRate }
	for _, settings := range []Settings{{Kind: Off, MaxRate: 2000}, {Kind: Paced, Fixed: 8, MaxRate: 2000}, {Kind: Paced, MaxRate: 100_000}} {
		if d, _, _, _ := steer(settings, 0, capped); d.Limit != 1 {
			t.Errorf("%+v: %+v", settings, d.Count)
		}
	}
}

func TestASourceThatMakesLessThanTheLiveRateIsNotShort(t *testing.T) {
	roomy := func(Decision) (live, uploads float64) { return 500, 100_000 }
	if d, _, _, _ := steer(Settings{Kind: Paced, LiveRate: 250_000}, 500, roomy); strings.Contains(d.Reason, "short") {
		t.Error(d.Reason)
	}
}

func TestATrickleGetsOneConnection(t *testing.T) {
	g, s := New(Settings{Kind: Paced}), Sample{Time: time.Unix(0, 0), Watched: true, Ceiling: 16, Active: 8}
	g.count.Limit = 8
	for range 100 {
		s.Time, s.Uploaded, s.Active = s.Time.Add(100*ms), s.Uploaded+100, g.Observe(s).Limit
	}
	if s.Active != 1 {
		t.Errorf("%d connections share 1 KB/s", s.Active)
	}
}
