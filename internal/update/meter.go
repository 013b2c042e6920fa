package update

import (
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// pieceTime is how much of the link the unfinished pieces hold between them.
	// An interruption wastes at most that, and what was in flight.
	pieceTime = 400 * time.Millisecond
	// batchTime is how much of the link a batch of small files takes.
	batchTime = 500 * time.Millisecond
	// minPieceBytes keeps a frame's 50 bytes of overhead near 1%.
	minPieceBytes = 4 << 10
	// firstGuess is the rate assumed of a link, in bytes a second, until it is measured.
	firstGuess = 64 << 10
	// meterWindow is the least time over which a rate is taken.
	meterWindow = 400 * time.Millisecond
)

// meter measures how fast the server receives, while there is something to send.
type meter struct {
	// total counts all bytes received; rate is in bytes a second.
	total int64
	rate  float64

	since     time.Time
	sinceSize int64
}

// update believes a fall at once and a rise by halves, since too large a piece
// costs more than too small a one.
func (m *meter) update(now time.Time, sending bool) {
	elapsed := now.Sub(m.since)
	if !m.since.IsZero() && elapsed >= meterWindow && m.total > m.sinceSize {
		rate := float64(m.total-m.sinceSize) / elapsed.Seconds()
		m.rate, m.since = min(rate, (rate+m.rate)/2), time.Time{}
	}
	if !sending {
		m.since = time.Time{}
	} else if m.since.IsZero() {
		m.since, m.sinceSize = now, m.total
	}
}

func (m *meter) pieceBytes(lanes int) int64 {
	return min(max(int64(m.rate*pieceTime.Seconds())/int64(max(lanes, 1)), minPieceBytes), protocol.MaxPieceBytes)
}

func (m *meter) batchBytes() int64 {
	return min(max(int64(m.rate*batchTime.Seconds()), minPieceBytes), protocol.MaxPieceBytes)
}
