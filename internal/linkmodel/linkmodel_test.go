package linkmodel

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

const ms = time.Millisecond

// arrivals sends packets of 1,000 bytes at the given times. One that is lost arrives at -1.
func arrivals(config Config, seed uint64, times ...time.Duration) (got []time.Duration) {
	link := New(config, seed)
	for _, at := range times {
		arrival, ok := link.Up(at, 1000)
		if arrival = arrival.Round(time.Microsecond); !ok {
			arrival = -1
		}
		got = append(got, arrival)
	}
	return got
}

func TestArrivals(t *testing.T) {
	for name, c := range map[string]struct {
		config     Config
		sent, want []time.Duration
	}{
		"a full buffer drops": {Config{Capacity: Steady(100_000), Buffer: 2500, RoundTrip: 60 * ms},
			[]time.Duration{0, 0, 0, 10 * ms, 500 * ms}, []time.Duration{40 * ms, 50 * ms, -1, 60 * ms, 540 * ms}},
		"an outage holds packets": {Config{Capacity: Steps{{0, 100_000}, {15 * ms, 0}, {100 * ms, 50_000}}, Buffer: 9000},
			[]time.Duration{0, 0, 50 * ms}, []time.Duration{10 * ms, 110 * ms, 130 * ms}},
		"a trace repeats": {Config{Capacity: Trace{5 * ms, 20 * ms}, Buffer: 9000},
			[]time.Duration{0, 0, 0, 0, 50 * ms}, []time.Duration{5 * ms, 20 * ms, 20 * ms, 25 * ms, 60 * ms}},
		"a route grows": {Config{Capacity: Steady(100_000), Buffer: 9000, Detour: 80 * ms, DetourAt: 100 * ms},
			[]time.Duration{0, 100 * ms}, []time.Duration{10 * ms, 190 * ms}},
	} {
		if got := arrivals(c.config, 0, c.sent...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestJitterAndLossFollowTheSeedAndKeepOrder(t *testing.T) {
	config := Config{Capacity: Steady(1e6), Buffer: 9000, RoundTrip: 60 * ms, Jitter: 15 * ms, Loss: 0.1}
	var times []time.Duration
	for i := range 2000 {
		times = append(times, time.Duration(i)*10*ms)
	}
	got := arrivals(config, 1, times...)
	if !slices.Equal(got, arrivals(config, 1, times...)) || slices.Equal(got, arrivals(config, 2, times...)) {
		t.Error("the seed does not decide the run")
	}
	if got = slices.DeleteFunc(got, func(at time.Duration) bool { return at < 0 }); !slices.IsSorted(got) || len(got) < 1750 || len(got) > 1850 {
		t.Errorf("%d of 2,000 arrived; in order: %t", len(got), slices.IsSorted(got))
	}
}

func TestReadTrace(t *testing.T) {
	for _, text := range []string{"0\n7\n7\n", "\ufeff0\r\n 7 \r\n\r\n7"} {
		if got, err := ReadTrace(strings.NewReader(text)); err != nil || !slices.Equal(got, Trace{0, 7 * ms, 7 * ms}) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{"": "no time", "0\n": "no time", "5\n4\n": "line 2", "1\n\n1.5": "line 3", "-1": "line 1"} {
		if _, err := ReadTrace(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want %q", text, err, cause)
		}
	}
}

func TestMeasures(t *testing.T) {
	// The link cannot carry the stream in its third second.
	s := Scenario{Stream: 1000, WarmUp: time.Second, Length: 5 * time.Second,
		Link: Config{Capacity: Steps{{0, 3000}, {2 * time.Second, 500}, {3 * time.Second, 3000}}}}
	var run, alone Run
	for i := range 50 {
		frame := Frame{Sent: time.Duration(i) * Tick, Delay: 10 * ms}
		alone.Frames = append(alone.Frames, frame)
		if i < 10 || i >= 20 && i < 30 {
			frame.Delay = time.Second
		}
		frame.Lost = i == 33
		run.Frames, run.Uploaded = append(run.Frames, frame), append(run.Uploaded, int64(max(i-35, 0)*200))
	}
	run.Uploaded = append(run.Uploaded, 3000)
	if delay, lost := s.Delay(run, 0.95); delay != 10*ms || math.Abs(lost-1.0/30) > 1e-9 {
		t.Errorf("delay %s, lost %f", delay, lost)
	}
	if use := s.Use(run); math.Abs(use-0.5) > 1e-9 {
		t.Errorf("use %f", use)
	}
	if calm := Calm(run, alone, 2*time.Second, s.Length, 50*ms); calm != 1300*ms {
		t.Errorf("calm after %s", calm)
	}
	if took, ok := s.Refill(run, 3*time.Second, 0.75); !ok || took != 1300*ms {
		t.Errorf("refilled after %s, %t", took, ok)
	}
}
