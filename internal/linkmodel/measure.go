package linkmodel

import (
	"slices"
	"time"
)

// Frame is a video frame: when it was sent, and how long it took to arrive whole.
type Frame struct {
	Sent, Delay time.Duration
	Lost        bool
}

// Run is what happened in a scenario.
type Run struct {
	// Frames are in the order in which they were sent.
	Frames []Frame
	// Uploaded has the bytes of files that had arrived by each multiple of Tick.
	Uploaded []int64
}

// Tick is the spacing of Run.Uploaded.
const Tick = 100 * time.Millisecond

// Goodput is the rate at which files arrived between two times.
func (r Run) Goodput(from, to time.Duration) float64 {
	at := func(t time.Duration) int64 { return r.Uploaded[min(int(t/Tick), len(r.Uploaded)-1)] }
	return float64(at(to)-at(from)) / (to - from).Seconds()
}

// spare is what the stream leaves of the second that begins at t. It may be negative.
func (s Scenario) spare(t time.Duration) float64 {
	return s.Link.Capacity.Carried(t+time.Second) - s.Link.Capacity.Carried(t) - s.Stream
}

// Use is the goodput over the capacity that the stream leaves, after the warm-up.
func (s Scenario) Use(r Run) float64 {
	var spare float64
	t := s.WarmUp
	for ; t+time.Second <= s.Length; t += time.Second {
		spare += max(s.spare(t), 0)
	}
	return r.Goodput(s.WarmUp, t) * (t - s.WarmUp).Seconds() / spare
}

// Delay returns a quantile of the delay of the frames that arrived, and the share
// that did not. It counts the frames after the warm-up, in the seconds in which the
// link can carry the stream.
func (s Scenario) Delay(r Run, quantile float64) (delay time.Duration, lost float64) {
	var delays []time.Duration
	counted := 0
	for _, f := range r.Frames {
		if f.Sent >= s.WarmUp && f.Sent < s.Length && s.spare(f.Sent.Truncate(time.Second)) >= 0 {
			if counted++; !f.Lost {
				delays = append(delays, f.Delay)
			}
		}
	}
	if len(delays) == 0 {
		return 0, 1
	}
	slices.Sort(delays)
	return delays[int(quantile*float64(len(delays)-1))], 1 - float64(len(delays))/float64(counted)
}

// Calm is how long after from it takes until no frame before to is lost or has
// limit or more of added delay. Each frame is set against the one that was sent at
// the nearest time when the stream was alone, so keyframes must fall at the same
// times in both runs.
func Calm(r, alone Run, from, to, limit time.Duration) (took time.Duration) {
	for _, f := range r.Frames {
		i, _ := slices.BinarySearchFunc(alone.Frames, f.Sent, func(a Frame, t time.Duration) int { return int(a.Sent - t) })
		if i == len(alone.Frames) || i > 0 && f.Sent-alone.Frames[i-1].Sent < alone.Frames[i].Sent-f.Sent {
			i--
		}
		if f.Sent >= from && f.Sent < to && !alone.Frames[i].Lost && (f.Lost || f.Delay-alone.Frames[i].Delay >= limit) {
			took = f.Sent - from
		}
	}
	return took
}

// Refill is how long after from it takes until a whole second has had the given use.
func (s Scenario) Refill(r Run, from time.Duration, use float64) (took time.Duration, ok bool) {
	for t := from; t+time.Second <= s.Length; t += Tick {
		if r.Goodput(t, t+time.Second) >= use*s.spare(t) {
			return t + time.Second - from, true
		}
	}
	return 0, false
}
