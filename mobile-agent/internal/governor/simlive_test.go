package governor

import (
	"time"

	"github.com/fieldcast/fieldcast/internal/linkmodel"
)

// source makes a frame, or a feed's line, of size(n) bytes on the wire every period.
type source struct {
	period time.Duration
	size   func(n int) int
}

// video has 30 frames a second, and every 2 s a keyframe as large as five. Unless
// nil, scale varies its rate by the second.
func video(rate float64, scale func(second int) float64) source {
	return source{time.Second / 30, func(n int) int {
		size := 2 * rate / 64
		if scale != nil {
			size *= scale(n / 30)
		}
		if n%60 == 0 {
			size *= 5
		}
		return int(size)
	}}
}

func feed(period time.Duration, size int) source {
	return source{period, func(int) int { return size }}
}

// play sends a source once its connection would be up.
func (s *sim) play(source source, measured bool) {
	n := 0
	s.every(s.StreamAt+4*s.Link.RoundTrip, source.period, func() {
		size, index := source.size(n), len(s.Frames)
		n++
		parts := size/1240 + 1
		left := parts
		if measured {
			s.Frames = append(s.Frames, linkmodel.Frame{Sent: s.now, Lost: true})
		}
		for range parts {
			s.produced += int64(size / parts)
			s.sendLive(size/parts, 0, func() {
				if left--; left == 0 && measured {
					s.Frames[index].Delay, s.Frames[index].Lost = s.now-s.Frames[index].Sent, false
				}
			})
		}
	})
}

// sendLive repairs a packet that is lost, as NACK would, unless losses are many.
func (s *sim) sendLive(size, tries int, arrived func()) {
	s.pacer.Charge(s.time(), size)
	if s.credit = min(s.credit+size/4, 128<<10); tries > 0 {
		s.credit -= size + size/4
	}
	if arrival, ok := s.link.Up(s.now, size); ok {
		s.at(arrival, func() { s.delivered += int64(size); arrived() })
	} else if tries < 4 {
		s.at(s.now+s.Link.RoundTrip+40*time.Millisecond<<tries, func() {
			if s.credit >= size {
				s.sendLive(size, tries+1, arrived)
			}
		})
	}
}
