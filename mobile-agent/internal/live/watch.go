package live

import (
	"time"
)

const (
	// payloadShare is what headers leave of a rate on the wire.
	payloadShare = 0.93
	// An encoder is advised at least leastBitrate, and unlimited once live fits again.
	leastBitrate, unlimited = 40_000, 100_000_000
)

// watch is a source that is wanted on the uplink. Live.mu guards it.
type watch struct {
	source *source
	// before is what the source had produced at the start.
	before int64
	pushes
}

func (w *watch) produced() int64 { return w.source.produced() - w.before }

// keepWatches sends the streams that are wanted. Sessions see to the feeds.
func (l *Live) keepWatches(now time.Time) {
	held := func(s *source) bool { return l.holds.of(s.Kind) != nil }
	asked := func(s *source) bool { return !held(s) && l.reachable(now) && l.carrier.wants(s.ID) }
	for _, w := range l.watches {
		if l.sources[w.source.Name] != w.source || held(w.source) || !asked(w.source) && now.After(l.carryUntil) {
			l.unwatch(w)
		}
	}
	for _, source := range l.sources {
		if l.watches[source.ID] == nil && asked(source) {
			l.watches[source.ID] = &watch{source: source, before: source.produced()}
		}
		if w := l.watches[source.ID]; w != nil && source.stream != nil {
			l.keepPushing(now, w)
		}
	}
}

func (l *Live) unwatch(w *watch) {
	w.current.cancel()
	w.next.cancel()
	l.produced += w.produced()
	delete(l.watches, w.source.ID)
}

// advise shares what the uplink has for video among the encoders that are watched.
func (l *Live) advise(now time.Time) {
	if l.carrier == nil {
		return
	}
	advice, videos := l.carrier.meter.advice(now), 0
	for _, w := range l.watches {
		if w.source.hasVideo() {
			videos++
		}
	}
	if limited := advice.Capacity > 0; limited && l.advice.Capacity == 0 {
		l.config.Log.Warn("live does not fit the uplink; video gives way", "uplink", bitrate(advice.Capacity))
	} else if !limited && l.advice.Capacity > 0 {
		l.config.Log.Info("live fits the uplink again")
	}
	l.advice = advice
	for _, source := range l.sources {
		switch {
		case !source.hasVideo():
		case advice.Capacity > 0 && l.watches[source.ID] != nil:
			source.stream.Advise(max(int64(8*payloadShare*advice.Video)/int64(videos), leastBitrate))
		case advice.Capacity == 0 && source.stream.Advice() > 0:
			source.stream.Advise(unlimited)
		}
	}
}
