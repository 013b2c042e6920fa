package rtcpeer

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/webrtc/v4"
)

// ViewerConfig describes a viewer. The zero value watches from loopback by UDP.
type ViewerConfig struct {
	// Socket, unless nil, replaces one on loopback. The viewer closes it.
	Socket net.PacketConn
	// Client, unless nil, carries the signalling.
	Client *http.Client
	// TCP makes the viewer use TCP alone, from loopback.
	TCP bool
	// OnFrame, unless nil, is told of each whole synthetic frame when its last
	// packet has come.
	OnFrame func(number int, sent time.Time)
}

// Seen is what a viewer has received.
type Seen struct {
	Video, Audio Track
	// Frames counts the whole synthetic frames, and Keyframes those that were such.
	Frames, Keyframes int
	// Latest is the number of the latest whole frame, and Missing counts those
	// between the first and it that are not whole, or not yet.
	Latest, Missing int
}

// Track is what has come on one track.
type Track struct {
	// Codec is a MIME type, and Format its parameters.
	Codec, Format string
	Packets       int
	// Bytes are counted as in a receipt; Largest is the largest packet.
	Bytes   int64
	Largest int
	// Report is the latest sender report, or nil.
	Report *rtcp.SenderReport
}

// Viewer receives a stream until it is closed.
type Viewer struct {
	peer
	onFrame func(int, time.Time)

	mu    sync.Mutex
	seen  Seen
	first int
	// parts counts the packets of frames that are not whole yet.
	parts map[uint32]uint16
	ssrc  webrtc.SSRC
}

// Watch offers to receive video and audio from a WHEP address, retrying while it
// says to, and returns once it is connected.
func Watch(ctx context.Context, url string, config ViewerConfig) (*Viewer, error) {
	v := &Viewer{peer: peer{client: config.Client}, onFrame: config.OnFrame, parts: map[uint32]uint16{}}
	if err := v.open(config.Socket, config.TCP); err != nil {
		return nil, err
	}
	arrivals := make(chan func(), 4)
	v.pc.OnTrack(func(remote *webrtc.TrackRemote, receiver *webrtc.RTPReceiver) {
		track := &v.seen.Audio
		if remote.Kind() == webrtc.RTPCodecTypeVideo {
			track = &v.seen.Video
		}
		arrivals <- func() { v.read(remote, track) }
		arrivals <- func() { v.readReports(receiver, track) }
	})
	v.workers.Go(func() {
		for {
			select {
			case reader := <-arrivals:
				v.workers.Go(reader)
			case <-v.ended:
				return
			}
		}
	})
	receive := webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly}
	_, err := v.pc.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, receive)
	if err == nil {
		_, err = v.pc.AddTransceiverFromKind(webrtc.RTPCodecTypeAudio, receive)
	}
	if err == nil {
		err = v.connect(ctx, url)
	}
	if err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// Seen returns what has come so far.
func (v *Viewer) Seen() Seen {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.seen
}

// RequestKeyframe sends a PLI or, with full, a FIR. Video must have come before.
func (v *Viewer) RequestKeyframe(full bool) error {
	v.mu.Lock()
	ssrc := uint32(v.ssrc)
	v.mu.Unlock()
	if full {
		return v.pc.WriteRTCP([]rtcp.Packet{&rtcp.FullIntraRequest{FIR: []rtcp.FIREntry{{SSRC: ssrc}}}})
	}
	return v.pc.WriteRTCP([]rtcp.Packet{&rtcp.PictureLossIndication{MediaSSRC: ssrc}})
}

func (v *Viewer) read(remote *webrtc.TrackRemote, track *Track) {
	v.mu.Lock()
	track.Codec, track.Format = remote.Codec().MimeType, remote.Codec().SDPFmtpLine
	if track == &v.seen.Video {
		v.ssrc = remote.SSRC()
	}
	v.mu.Unlock()
	for {
		packet, _, err := remote.ReadRTP()
		if err != nil {
			return
		}
		l, synthetic := readLabel(packet.Payload)
		v.mu.Lock()
		track.Packets++
		track.Bytes += int64(packet.MarshalSize())
		track.Largest = max(track.Largest, packet.MarshalSize())
		whole := synthetic && v.assemble(l)
		v.mu.Unlock()
		if whole && v.onFrame != nil {
			v.onFrame(int(l.frame), l.sent)
		}
	}
}

// assemble reports whether l completes its frame. SRTP has dropped duplicates.
func (v *Viewer) assemble(l label) bool {
	if v.parts[l.frame]++; v.parts[l.frame] < l.parts {
		return false
	}
	delete(v.parts, l.frame)
	number := int(l.frame)
	if v.seen.Frames == 0 || number < v.first {
		v.first = number
	}
	v.seen.Frames++
	v.seen.Keyframes += int(bit(l.key))
	v.seen.Latest = max(v.seen.Latest, number)
	v.seen.Missing = v.seen.Latest - v.first + 1 - v.seen.Frames
	return true
}

func (v *Viewer) readReports(receiver *webrtc.RTPReceiver, track *Track) {
	for {
		packets, _, err := receiver.ReadRTCP()
		if err != nil {
			return
		}
		for _, packet := range packets {
			if report, ok := packet.(*rtcp.SenderReport); ok {
				v.mu.Lock()
				track.Report = report
				v.mu.Unlock()
			}
		}
	}
}
