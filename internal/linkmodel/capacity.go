package linkmodel

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Capacity is what a bottleneck can carry over time.
type Capacity interface {
	// Carried is the most that it can have carried before a time.
	Carried(time.Duration) float64
	// When is the first time by which it can have carried so much.
	When(bytes float64) time.Duration
}

// Mbit is a megabit a second.
const Mbit = 125_000.0

// Steps is a rate that changes at given times, in order. The first is at 0. A rate
// of 0 is an outage, and cannot be the last.
type Steps []Step

// Step is a rate from a time on.
type Step struct {
	At   time.Duration
	Rate float64
}

// Steady is a rate that never changes.
func Steady(rate float64) Steps { return Steps{{0, rate}} }

// Carried implements Capacity.
func (s Steps) Carried(t time.Duration) (bytes float64) {
	for _, step := range slices.Backward(s) {
		if t > step.At {
			bytes, t = bytes+step.Rate*(t-step.At).Seconds(), step.At
		}
	}
	return bytes
}

// When implements Capacity.
func (s Steps) When(bytes float64) time.Duration {
	for len(s) > 1 {
		whole := s[0].Rate * (s[1].At - s[0].At).Seconds()
		if bytes <= whole && whole > 0 {
			break
		}
		bytes, s = bytes-whole, s[1:]
	}
	return s[0].At + time.Duration(bytes/s[0].Rate*float64(time.Second))
}

// Trace lists, in order, the times at which a link can carry traceBytes. It repeats.
type Trace []time.Duration

const traceBytes = 1500

// ReadTrace reads Mahimahi's format: one time on each line, in milliseconds.
func ReadTrace(from io.Reader) (Trace, error) {
	text, err := io.ReadAll(from)
	if err != nil {
		return nil, err
	}
	var trace Trace
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		ms, err := strconv.ParseUint(line, 10, 32)
		at := time.Duration(ms) * time.Millisecond
		if err != nil || at < trace.Length() {
			return nil, fmt.Errorf("line %d is %.20q: each line must be a whole number of milliseconds, no less than the one before", i+1, line)
		}
		trace = append(trace, at)
	}
	if trace.Length() == 0 {
		return nil, errors.New("it holds no time after 0: each line must be a time in milliseconds")
	}
	return trace, nil
}

// Length is the time after which the trace repeats.
func (t Trace) Length() time.Duration {
	if len(t) == 0 {
		return 0
	}
	return t[len(t)-1]
}

// Carried implements Capacity.
func (t Trace) Carried(at time.Duration) float64 {
	rounds := int(max(at-1, 0) / t.Length())
	within, _ := slices.BinarySearch(t, at-time.Duration(rounds)*t.Length())
	return traceBytes * float64(rounds*len(t)+within)
}

// When implements Capacity.
func (t Trace) When(bytes float64) time.Duration {
	turn := max(int(math.Ceil(bytes/traceBytes))-1, 0)
	return time.Duration(turn/len(t))*t.Length() + t[turn%len(t)]
}
