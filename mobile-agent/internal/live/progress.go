package live

import (
	"fmt"
	"time"
)

const (
	// An encoder is taken for stuck after silentEncoder without a packet. Even a still screen or a
	// muted microphone sends one every few seconds.
	silentEncoder = 15 * time.Second
	// A recorder writes every second, once it has had a keyframe.
	idleRecorder = 30 * time.Second
)

// progress is what shows whether a source and its recorder are getting on. Live.mu guards it.
type progress struct {
	// total is what the source had produced when that last grew, at grew.
	total int64
	grew  time.Time
	// unsavedSince is when the first packet came that the recorder has yet to write, or zero.
	unsavedSince time.Time
}

// observe takes the source's count of what it has produced.
func (p *progress) observe(now time.Time, total int64, recording bool) {
	grown := total != p.total
	if grown || p.grew.IsZero() {
		p.total, p.grew = total, now
	}
	if !recording {
		p.unsavedSince = time.Time{}
	} else if grown && p.unsavedSince.IsZero() {
		p.unsavedSince = now
	}
}

// saved notes that the recorder has written what it had, or has said why it cannot.
func (p *progress) saved() { p.unsavedSince = time.Time{} }

// quiet is how long the source has produced nothing.
func (p *progress) quiet(now time.Time) time.Duration {
	if p.grew.IsZero() {
		return 0
	}
	return now.Sub(p.grew)
}

// stuck says which parts of a stream are not getting on. The texts hold no running figures, since
// each change of them is sent to the operator.
func (s *source) stuck(now time.Time) (warnings []string) {
	// A stream of the settings rests while nobody watches, and reports its own faults.
	if s.stream != nil && !s.request.fromSettings && s.progress.quiet(now) > silentEncoder {
		warnings = append(warnings, "its encoder is connected, but has stopped sending: check the camera and the encoder")
	}
	unsaved := s.progress.unsavedSince
	switch {
	case s.recording == nil:
	case s.unwritten != nil:
		warnings = append(warnings, "it is not being recorded: "+s.unwritten.Error())
	case !unsaved.IsZero() && s.progress.grew.Sub(unsaved) > idleRecorder:
		warnings = append(warnings, fmt.Sprintf("its recorder has written nothing for over %s: check the disk, and that the encoder sends keyframes", idleRecorder))
	}
	return warnings
}
