package live

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// Status describes one stream or feed.
type Status struct {
	Name      protocol.Name `json:"name"`
	Kind      protocol.Kind `json:"kind"`
	Private   bool          `json:"private"`
	Recording bool          `json:"recording"`
	Viewers   int           `json:"viewers"`
	// Nearby are those on the local network, who are not among Viewers.
	Nearby int `json:"lan_viewers"`
	// Neighbor is empty while the agent is connected to none.
	Neighbor string `json:"neighbor"`
	// RoundTrip is that to the neighbor, in milliseconds.
	RoundTrip int64 `json:"round_trip_ms"`
	// Held, unless empty, says why the budget keeps it from its viewers, and until when.
	Held string `json:"held"`
	// Quiet is how long it has produced nothing, in seconds.
	Quiet int64 `json:"quiet_seconds"`
	// Warnings say what stands between the source and its viewers, and what to do.
	Warnings []string `json:"warnings"`
}

// Flow tells whether live resources get the throughput that they need. Both
// counts only grow. What is lost or dropped stays in their difference, so compare
// how they change over a while; receipts come every 200 ms.
type Flow struct {
	// Watched says that something is wanted on the uplink now.
	Watched bool
	// Produced counts the bytes that sources made while watched, and Delivered those
	// that the neighbor confirmed.
	Produced, Delivered int64
}

// Status lists the streams and feeds in order of name.
func (l *Live) Status() []Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	list := make([]Status, 0, len(l.sources))
	for _, s := range l.sources {
		list = append(list, l.describe(time.Now(), s))
	}
	slices.SortFunc(list, func(a, b Status) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// describe needs l.mu.
func (l *Live) describe(now time.Time, s *source) Status {
	status := Status{Name: s.Name, Kind: s.Kind, Private: s.Private, Recording: s.recording != nil, Nearby: s.nearby,
		Quiet: int64(s.progress.quiet(now).Seconds()), Warnings: append([]string{}, s.warnings...)}
	if warning := l.audienceWarning(s); warning != "" {
		status.Warnings = append(status.Warnings, warning)
	}
	status.Warnings = append(status.Warnings, s.stuck(now)...)
	hold := l.holds.of(s.Kind)
	if hold != nil {
		status.Held = hold.Error()
		status.Warnings = append(status.Warnings, "it is paused to save the data budget, and starts again by itself")
	}
	if l.reachable(now) {
		status.Neighbor, status.Viewers, status.RoundTrip = string(l.chosen), l.carrier.audience[s.ID], l.carrier.RoundTrip().Milliseconds()
	} else if l.complained && hold == nil {
		status.Warnings = append(status.Warnings, "nobody can watch: "+l.obstacle().Error())
	}
	if w := l.watches[s.ID]; w != nil {
		status.Warnings = append(status.Warnings, l.linkWarnings(w)...)
	}
	return status
}

func (l *Live) linkWarnings(w *watch) (warnings []string) {
	if w.current == nil && w.trouble != "" {
		warnings = append(warnings, w.trouble)
	}
	if w.current != nil && w.current.overTCP {
		warnings = append(warnings, "media goes by TCP, because UDP does not reach the neighbor")
	}
	if !w.source.hasVideo() || l.advice.Capacity == 0 {
		return warnings
	}
	rate, advice := bitrate(l.advice.Capacity), bitrate(float64(w.source.stream.Advice())/8)
	if l.advice.Dropping {
		return append(warnings, fmt.Sprintf("the uplink carries about %s, so video is dropped: set the encoder's bitrate under %s", rate, advice))
	}
	return append(warnings, fmt.Sprintf("the uplink has carried about %s, so the encoder is asked to stay under %s", rate, advice))
}

// bitrate writes bytes a second as encoders' settings have it.
func bitrate(bytes float64) string { return fmt.Sprintf("%.0f kbit/s", 10*math.Round(bytes*8/10_000)) }

// Flow returns the counts as they stand.
func (l *Live) Flow() Flow {
	l.mu.Lock()
	defer l.mu.Unlock()
	flow := Flow{Watched: len(l.watches) > 0, Produced: l.produced, Delivered: l.delivered}
	for _, w := range l.watches {
		flow.Produced += w.produced()
	}
	return flow
}
