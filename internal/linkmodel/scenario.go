package linkmodel

import "time"

// Scenario is a link, and a stream beside which uploads run.
type Scenario struct {
	Name string
	Link Config
	// Stream is the stream's rate on the wire, or 0 for none. Its viewer comes at
	// StreamAt. Uploads begin at 0, and never run out.
	Stream   float64
	StreamAt time.Duration
	// A run lasts for Length, and is measured from WarmUp on.
	WarmUp, Length time.Duration
}

// The rate of the step scenario falls at StepDown and returns at StepUp.
const StepDown, StepUp = 12 * time.Second, 22 * time.Second

// LinkA is the reference: a small DSL line with a deep buffer.
func LinkA() Scenario {
	return Scenario{Name: "link-a", Stream: Mbit, WarmUp: 6 * time.Second, Length: 30 * time.Second,
		Link: Config{Capacity: Steady(2 * Mbit), Buffer: 125_000, RoundTrip: 60 * time.Millisecond}}
}

// With returns a changed copy of s.
func (s Scenario) With(name string, change func(*Scenario)) Scenario {
	s.Name = name
	change(&s)
	return s
}

// Scenarios returns those that have targets, and then some that guard against
// tuning to them.
func Scenarios() []Scenario {
	a := LinkA()
	satellite := a.With("satellite", func(s *Scenario) {
		s.Link.RoundTrip, s.Link.Loss, s.WarmUp, s.Length = 600*time.Millisecond, 0.02, 30*time.Second, 70*time.Second
	})
	return []Scenario{
		a,
		a.With("jitter", func(s *Scenario) { s.Link.Jitter = 15 * time.Millisecond }),
		a.With("loss", func(s *Scenario) { s.Link.Loss = 0.02 }),
		a.With("step", func(s *Scenario) {
			s.Link.Capacity, s.Length = Steps{{0, 4 * Mbit}, {StepDown, 1.3 * Mbit}, {StepUp, 4 * Mbit}}, 32*time.Second
		}),
		satellite.With("satellite-files", func(s *Scenario) { s.Stream = 0 }),
		satellite,
		a.With("files", func(s *Scenario) { s.Stream = 0 }),
		a.With("fast", func(s *Scenario) {
			s.Link, s.Length = Config{Capacity: Steady(100 * Mbit), Buffer: 1_250_000, RoundTrip: 20 * time.Millisecond}, 20*time.Second
		}),
		a.With("late-stream", func(s *Scenario) { s.StreamAt, s.WarmUp, s.Length = 8*time.Second, 12*time.Second, 24*time.Second }),
		a.With("narrow", func(s *Scenario) {
			s.Link, s.Stream = Config{Capacity: Steady(0.5 * Mbit), Buffer: 64_000, RoundTrip: 150 * time.Millisecond}, 0.25*Mbit
		}),
		a.With("shallow", func(s *Scenario) {
			s.Link, s.Stream = Config{Capacity: Steady(8 * Mbit), Buffer: 60_000, RoundTrip: 30 * time.Millisecond}, 2.5*Mbit
		}),
	}
}

// Cellular plays a recorded link once.
func Cellular(name string, trace Trace) Scenario {
	return Scenario{Name: name, Stream: 0.5 * Mbit, WarmUp: 6 * time.Second, Length: max(trace.Length(), 30*time.Second),
		Link: Config{Capacity: trace, Buffer: 250_000, RoundTrip: 80 * time.Millisecond}}
}
