package update

import (
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// pieceTime is how much of the link the unfinished pieces hold between them.
	// An interruption wastes at most that, and what was in flight.
	pieceTime = 400 * time.Millisecond
	// batchTime is how much of the link a small file takes at most, and a batch of
	// others that are nearly sent.
	batchTime = 500 * time.Millisecond
	// mostShrink bounds how far compression is counted on.
	mostShrink = 8
	// minPieceBytes keeps a frame's 50 bytes of overhead near 1%.
	minPieceBytes = 4 << 10
	// firstGuess is the rate assumed of a link, in bytes a second, until it is measured.
	firstGuess = 64 << 10
	// steadyTime is about how far back the steady rate looks.
	steadyTime = 3 * time.Second
	// meterWindow is the least time over which a rate is taken.
	meterWindow = 400 * time.Millisecond
)

// meter measures how fast the server receives, while there is something to send.
type meter struct {
	total tally
	// rate is in bytes a second on the wire, each of which brings shrink bytes of files.
	rate, shrink float64
	// steady is the bytes of files a second, and steadyWire those on the wire, over the last few seconds.
	steady, steadyWire float64
	windows            int

	since time.Time
	start tally
}

// tally counts bytes as they travel, and as they are decoded.
type tally struct{ wire, decoded int64 }

// update believes a fall at once and a rise by halves, since too large a piece
// costs more than too small a one.
func (m *meter) update(now time.Time, sending bool) {
	elapsed := now.Sub(m.since)
	if wire := float64(m.total.wire - m.start.wire); !m.since.IsZero() && elapsed >= meterWindow && wire > 0 {
		rate := wire / elapsed.Seconds()
		m.rate, m.since = min(rate, (rate+m.rate)/2), time.Time{}
		m.shrink = min(max(float64(m.total.decoded-m.start.decoded)/wire, 1), mostShrink)
		// The first window held a handshake, and counts for nothing.
		if m.windows++; m.windows > 1 {
			weight := min(max(float64(elapsed)/float64(steadyTime), 1/float64(m.windows-1)), 1)
			m.steady += (rate*m.shrink - m.steady) * weight
			m.steadyWire += (rate - m.steadyWire) * weight
		}
	}
	if !sending {
		m.since = time.Time{}
	} else if m.since.IsZero() {
		m.since, m.start = now, m.total
	}
}

func (m *meter) pieceBytes(lanes int) int64 {
	return min(max(int64(m.rate*pieceTime.Seconds())/int64(max(lanes, 1)), minPieceBytes), protocol.MaxPieceBytes)
}

func (m *meter) batchBytes() int64 {
	return min(max(int64(m.rate*m.shrink*batchTime.Seconds()), minPieceBytes), protocol.MaxPieceBytes)
}
