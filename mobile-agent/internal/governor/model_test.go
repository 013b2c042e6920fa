package governor

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/linkmodel"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/pacer"
)

const (
	ms   = time.Millisecond
	mbit = linkmodel.Mbit
)

// outcome is a run with uploads, set against the stream alone.
type outcome struct {
	*sim
	alone     *sim
	added     time.Duration
	lost, use float64
}

func compare(w world) outcome {
	o := outcome{sim: simulate(w, true), alone: simulate(w, false)}
	with, lost := w.Delay(o.Run, 0.95)
	without, _ := w.Delay(o.alone.Run, 0.95)
	o.added, o.lost, o.use = with-without, lost, w.Use(o.Run)
	return o
}

func (o outcome) want(t *testing.T, added time.Duration, use float64) {
	t.Helper()
	report := t.Logf
	if o.Stream > 0 && (o.added > added || o.lost > o.Link.Loss/4) || o.use < use {
		report = t.Errorf
	}
	report("%s, seed %d: added %s, lost %.3f, use %.3f; the bounds are %s and %.2f", o.Name, o.seed, o.added.Round(ms), o.lost, o.use, added, use)
}

func scenario(name string) linkmodel.Scenario {
	all := linkmodel.Scenarios()
	return all[slices.IndexFunc(all, func(s linkmodel.Scenario) bool { return s.Name == name })]
}

func onLinkA(name string, change func(*linkmodel.Scenario)) world {
	return world{Scenario: linkmodel.LinkA().With(name, change)}
}

func TestTargetsForDelayAndUse(t *testing.T) {
	t.Parallel()
	for name, target := range map[string]struct {
		added time.Duration
		use   float64
	}{
		"link-a": {20 * ms, 0.9}, "jitter": {25 * ms, 0.85}, "loss": {25 * ms, 0.75}, "files": {0, 0.95},
		"satellite-files": {0, 0.85}, "satellite": {100 * ms, 0.6}, "fast": {20 * ms, 0.8},
		"narrow": {50 * ms, 0.8}, "shallow": {20 * ms, 0.85},
	} {
		for seed := range uint64(2) {
			compare(world{Scenario: scenario(name), seed: seed}).want(t, target.added, target.use)
		}
	}
}

func TestOtherLinksDoAsWell(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 0))
	pick := func(from ...float64) float64 { return from[random.IntN(len(from))] }
	for seed := range uint64(16) {
		rate, trip := pick(0.6, 1, 3, 6, 12)*mbit, time.Duration(pick(10, 40, 120, 300))*ms
		w := onLinkA("random", func(s *linkmodel.Scenario) {
			s.Link = linkmodel.Config{Capacity: linkmodel.Steady(rate), Buffer: int(rate * pick(0.2, 0.5, 2)), RoundTrip: trip}
			s.Stream, s.WarmUp, s.Length = rate*pick(0.15, 0.4, 0.6), 15*time.Second, 35*time.Second
		})
		w.seed = seed
		segment := time.Duration(pacer.Packet / rate * float64(time.Second))
		t.Logf("%.1f Mbit/s, %s, buffer %d, stream %.2f Mbit/s", rate/mbit, trip, w.Link.Buffer, w.Stream/mbit)
		compare(w).want(t, 15*ms+2*segment, 0.85)
	}
}

func TestUploadsFollowTheLinkDownAndUp(t *testing.T) {
	o := compare(world{Scenario: scenario("step")})
	if calm := linkmodel.Calm(o.Run, o.alone.Run, linkmodel.StepDown, linkmodel.StepUp, 50*ms); calm > 1500*ms {
		t.Errorf("calm after %s", calm)
	}
	if took, ok := o.Refill(o.Run, linkmodel.StepUp, 0.8); !ok || took > 4*time.Second {
		t.Errorf("refilled after %s, %t", took, ok)
	}
}

func TestAStreamThatStartsDuringAnUploadIsSoonCalm(t *testing.T) {
	o := compare(world{Scenario: scenario("late-stream")})
	if calm := linkmodel.Calm(o.Run, o.alone.Run, o.StreamAt, o.Length, 50*ms); calm > 2*time.Second {
		t.Errorf("calm after %s", calm)
	}
	o.want(t, 20*ms, 0.85)
}

func TestWithoutPacingLiveSuffers(t *testing.T) {
	for _, kind := range []Kind{Connections, Off} {
		if o := compare(world{Scenario: linkmodel.LinkA(), settings: Settings{Kind: kind}}); o.added < 200*ms || len(o.probes) > 0 {
			t.Errorf("%s: added %s, with %d probes", kind, o.added, len(o.probes))
		}
	}
}

func TestOtherLiveSources(t *testing.T) {
	t.Parallel()
	several := onLinkA("two streams and a feed", func(*linkmodel.Scenario) {})
	several.sources = []source{video(0.6*mbit, nil), video(0.36*mbit, nil), feed(100*ms, 500)}
	compare(several).want(t, 20*ms, 0.9)

	variable := onLinkA("variable bitrate", func(*linkmodel.Scenario) {})
	variable.sources = []source{video(mbit, func(second int) float64 { return []float64{0.4, 1.5, 1, 1.3, 0.5, 1.3}[second%6] })}
	compare(variable).want(t, 20*ms, 0.9)

	lines := onLinkA("a feed alone", func(s *linkmodel.Scenario) { s.Stream = 400 })
	lines.sources = []source{feed(250*ms, 100)}
	compare(lines).want(t, 20*ms, 0.9)
}

func TestClockDriftForAnHour(t *testing.T) {
	t.Parallel()
	// Only a neighbor's clock that gains can pass for a queue, so the other gets less time.
	for drift, length := range map[float64]time.Duration{100e-6: time.Hour, -100e-6: 10 * time.Minute} {
		w := onLinkA("drift", func(s *linkmodel.Scenario) { s.WarmUp, s.Length = length-time.Minute, length })
		w.drift = drift
		compare(w).want(t, 20*ms, 0.9)
	}
}

func TestALongerRouteIsNotTakenForAQueueForLong(t *testing.T) {
	compare(onLinkA("detour", func(s *linkmodel.Scenario) {
		s.Link.Detour, s.Link.DetourAt, s.WarmUp, s.Length = 80*ms, 10*time.Second, 30*time.Second, 50*time.Second
	})).want(t, 20*ms, 0.9)
}

// moves fails unless uploads carry at least this rate in every five seconds.
func (s *sim) moves(t *testing.T, from, to time.Duration, rate float64) {
	t.Helper()
	for ; from+5*time.Second <= to; from += 5 * time.Second {
		if got := s.Goodput(from, from+5*time.Second); got < rate {
			t.Errorf("%s: uploads carried %.0f B/s from %s on, want %.0f", s.Name, got, from, rate)
		}
	}
}

func TestAnotherProgramsUploadDoesNotStarveOurs(t *testing.T) {
	w := onLinkA("rival", func(s *linkmodel.Scenario) { s.WarmUp, s.Length = 55*time.Second, 75*time.Second })
	// Its queue must not be kept up once it has gone, whenever that is.
	for end := 40 * time.Second; end <= 45*time.Second; end += 1250 * ms {
		w.rival = [2]time.Duration{10 * time.Second, end}
		o := compare(w)
		o.moves(t, w.rival[0], w.rival[1], 500)
		o.want(t, 20*ms, 0.9)
	}
	w.urgent = true
	simulate(w, true).moves(t, w.rival[0], w.rival[1], 5000)
}

func TestALinkTooSlowForTheStreamKeepsATrickle(t *testing.T) {
	w := onLinkA("too slow", func(s *linkmodel.Scenario) { s.Link.Capacity, s.Length = linkmodel.Steady(0.7*mbit), 60*time.Second })
	plain := simulate(w, true)
	plain.moves(t, 10*time.Second, w.Length, 200)
	if share := plain.Goodput(10*time.Second, w.Length) / (0.7 * mbit); share > 0.03 {
		t.Errorf("uploads took %.1f%% of the link", 100*share)
	}
	w.urgent = true
	simulate(w, true).moves(t, 10*time.Second, w.Length, 200)
}

func TestUploadsComeBackAfterAnOutage(t *testing.T) {
	compare(onLinkA("outage", func(s *linkmodel.Scenario) {
		s.Link.Capacity = linkmodel.Steps{{Rate: 2 * mbit}, {At: 10 * time.Second}, {At: 15 * time.Second, Rate: 2 * mbit}}
		s.WarmUp, s.Length = 23*time.Second, 40*time.Second
	})).want(t, 20*ms, 0.9)
}

func TestMaxRateHoldsOverEveryHalfSecond(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"files", "link-a"} {
		for _, most := range []int64{pacer.LeastMaxRate, 20_000, 100_000} {
			s := simulate(world{Scenario: scenario(name), settings: Settings{MaxRate: most}}, true)
			sum, first := 0, 0
			for i, at := range s.writes {
				for sum += s.written[i]; at-s.writes[first] > 500*ms; first++ {
					sum -= s.written[first]
				}
				if int64(sum) > most/2 {
					t.Fatalf("%s: %d bytes in the half second before %s, under a cap of %d", name, sum, at, most)
				}
			}
			if got := s.Goodput(s.WarmUp, s.Length); got < 0.6*float64(most) {
				t.Errorf("%s: %.0f B/s under a cap of %d", name, got, most)
			}
		}
	}
}

func TestProbesNeedBothUploadsAndLive(t *testing.T) {
	if s := simulate(world{Scenario: scenario("files")}, true); len(s.probes) > 0 {
		t.Errorf("%d probes with nothing live", len(s.probes))
	}
	s := simulate(world{Scenario: linkmodel.LinkA(), uploadsEnd: 10 * time.Second}, true)
	if last := s.probes[len(s.probes)-1]; last > 13*time.Second {
		t.Errorf("a probe at %s, though uploads ended at 10 s", last)
	}
}
