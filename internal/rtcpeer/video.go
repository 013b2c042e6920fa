package rtcpeer

import (
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// FrameRate is the number of frames in a second.
	FrameRate = 30
	// A keyframe is as large as KeyframeWeight other frames.
	KeyframeWeight = 5
)

// Frame is a synthetic picture: Bytes of payload, split evenly among Packets.
type Frame struct {
	Number, Bytes, Packets int
	Key                    bool
}

// WireFrame returns a frame that takes size bytes on a wire that adds overhead
// to each packet's payload.
func WireFrame(number, size, overhead int, key bool) Frame {
	packets := size/(maxPayloadBytes+overhead) + 1
	return Frame{Number: number, Bytes: size - packets*overhead, Packets: packets, Key: key}
}

func (p *Publisher) sendVideo(write write) {
	if p.config.Frames == nil {
		p.encode(write)
		return
	}
	for {
		select {
		case frame := <-p.config.Frames:
			p.sendFrame(write, frame)
		case <-p.ended:
			return
		}
	}
}

// encode makes frames as an encoder at a constant rate would.
func (p *Publisher) encode(write write) {
	frameBytes, period := p.config.Rate/FrameRate, p.config.KeyframeEvery
	if period > 0 {
		frameBytes = frameBytes * period / (period - 1 + KeyframeWeight)
	}
	var served int64
	p.every(time.Second/FrameRate, func(n uint32) {
		requests, size := p.requests.Load(), frameBytes
		key := n == 0 || requests > served || period > 0 && int(n)%period == 0
		if served = requests; key {
			size *= KeyframeWeight
		}
		p.sendFrame(write, WireFrame(int(n), size, 0, key))
	})
}

func (p *Publisher) sendFrame(write write, f Frame) {
	l := label{frame: uint32(f.Number), parts: uint16(f.Packets), key: f.Key, sent: time.Now()}
	for l.part = range l.parts {
		write(l.frame*(90000/FrameRate), l.part == l.parts-1, l.payload(p.config.Video == protocol.CodecH264, f.Bytes/f.Packets))
	}
}
