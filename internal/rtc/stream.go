// Package rtc relays WebRTC media. A Stream takes one copy of an encoder's
// packets and fans it out; sessions connect it to the peers on either side.
package rtc

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// historyLength is about 10 s of a 1 Mbit/s track.
	historyLength = 1024
	headerBytes   = 12
)

// Stream is one publication. It outlives the sessions that fill it, so viewers
// stay connected while the hop before it is made anew.
type Stream struct {
	tracks []*track
	// wantKeyframe merges all requests until the next goes upstream.
	wantKeyframe atomic.Bool
}

// NewStream returns a stream of the given tracks, which pass protocol.CheckTracks.
func NewStream(tracks []protocol.Track) *Stream {
	s := &Stream{}
	for _, t := range tracks {
		s.tracks = append(s.tracks, &track{Track: t, outlets: map[*outlet]struct{}{}})
	}
	return s
}

// track returns the track of "video" or "audio", or nil.
func (s *Stream) track(media string) *track {
	for _, t := range s.tracks {
		if t.Codec.Media() == media {
			return t
		}
	}
	return nil
}

// packet is shared by the history and all queues, and never changed.
type packet struct {
	// index is a sequence number that never wraps.
	index     int64
	timestamp uint32
	marker    bool
	payload   []byte
}

func (p *packet) size() int64 { return headerBytes + int64(len(p.payload)) }

type track struct {
	protocol.Track

	mu      sync.Mutex
	inlet   *Inlet
	highest int64
	history [historyLength]*packet
	outlets map[*outlet]struct{}
	// report is the encoder's latest word on how its timestamps map to its wall
	// clock. Passing that on is what keeps sound and picture in step.
	report   rtcp.SenderReport
	reported time.Time
}

// recall returns the packet with the given index, if it is still held.
func (t *track) recall(index int64) *packet {
	t.mu.Lock()
	defer t.mu.Unlock()
	if index > 0 {
		if p := t.history[index%historyLength]; p != nil && p.index == index {
			return p
		}
	}
	return nil
}

// clock returns the encoder's two clocks as they stand at now.
func (t *track) clock(now time.Time) (ntp uint64, timestamp uint32, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reported.IsZero() {
		return 0, 0, false
	}
	elapsed := max(now.Sub(t.reported).Seconds(), 0)
	ticks := uint64(elapsed * float64(capability(t.Track).ClockRate))
	return t.report.NTPTime + uint64(elapsed*(1<<32)), t.report.RTPTime + uint32(ticks), true
}

// Inlet puts packets into one track of a stream.
type Inlet struct {
	track *track
	// first is the index of this inlet's first packet; offset turns an index into
	// a sequence number. Like gaps, they are guarded by track.mu.
	first  int64
	offset uint16
	gaps   gaps
}

// Inlet opens the track of "video" or "audio", which the stream must have, and
// shuts out its earlier inlet.
func (s *Stream) Inlet(media string) *Inlet {
	in := &Inlet{track: s.track(media)}
	in.track.mu.Lock()
	defer in.track.mu.Unlock()
	in.track.inlet = in
	return in
}

// Write passes p on, and keeps its payload. It never waits for a subscriber. It
// returns what p counts for in a receipt: nothing if it is a duplicate or stale.
func (in *Inlet) Write(p *rtp.Packet) int64 {
	t := in.track
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inlet != in {
		return 0
	}
	if in.first == 0 {
		// One number is left out, so that decoders see that something is missing.
		in.first = t.highest + 2
		in.offset = p.SequenceNumber - uint16(in.first)
		t.highest++
	}
	index := nearest(t.highest, p.SequenceNumber-in.offset)
	if index < in.first || index <= t.highest-historyLength {
		return 0
	}
	slot := &t.history[index%historyLength]
	if *slot != nil && (*slot).index == index {
		return 0
	}
	*slot = &packet{index: index, timestamp: p.Timestamp, marker: p.Marker, payload: p.Payload}
	in.gaps.note(t.highest, index)
	t.highest = max(t.highest, index)
	for o := range t.outlets {
		o.offer(*slot)
	}
	return (*slot).size()
}

// Report takes a sender report for the track.
func (in *Inlet) Report(report *rtcp.SenderReport) {
	in.track.mu.Lock()
	defer in.track.mu.Unlock()
	in.track.report, in.track.reported = *report, time.Now()
}

// missing returns the sequence numbers that it is time to ask for.
func (in *Inlet) missing(now time.Time) (numbers []uint16) {
	in.track.mu.Lock()
	defer in.track.mu.Unlock()
	for _, index := range in.gaps.due(now) {
		numbers = append(numbers, uint16(index)+in.offset)
	}
	return numbers
}

// nearest returns the index closest to around whose low 16 bits are low.
func nearest(around int64, low uint16) int64 { return around + int64(int16(low-uint16(around))) }
