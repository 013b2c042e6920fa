package rtcpeer

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	audioEvery = 20 * time.Millisecond
	audioBytes = 80
	// firstNumber makes sequence numbers wrap within the first seconds.
	firstNumber = 1<<16 - 100
)

// PublisherConfig describes a synthetic stream of 30 frames a second.
type PublisherConfig struct {
	// Video is protocol.CodecVP8, protocol.CodecH264 (High profile) or empty for none.
	Video protocol.Codec
	// Audio adds 32 kbit/s of Opus.
	Audio bool
	// Rate is the video's payload in bytes a second.
	Rate int
	// KeyframeEvery counts frames. With 0 there are keyframes only on request.
	KeyframeEvery int
	// Socket, unless nil, replaces one on loopback. The publisher closes it.
	Socket net.PacketConn
	// Client, unless nil, carries the signalling.
	Client *http.Client
	// Frames, unless nil, says what to send and when, in place of Rate,
	// KeyframeEvery and requests for keyframes.
	Frames <-chan Frame
}

// Publisher sends a synthetic stream until it is closed.
type Publisher struct {
	peer
	config         PublisherConfig
	sent, requests atomic.Int64
}

// Publish offers a stream to a WHIP address and returns once it is connected.
func Publish(ctx context.Context, url string, config PublisherConfig) (*Publisher, error) {
	p := &Publisher{peer: peer{client: config.Client}, config: config}
	if err := p.open(config.Socket, false); err != nil {
		return nil, err
	}
	var err error
	if config.Video == protocol.CodecH264 {
		err = p.add(webrtc.RTPCodecCapability{
			MimeType: webrtc.MimeTypeH264, ClockRate: 90000,
			SDPFmtpLine: "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=64001f",
		}, p.sendVideo)
	} else if config.Video != "" {
		err = p.add(webrtc.RTPCodecCapability{MimeType: "video/" + string(config.Video), ClockRate: 90000}, p.sendVideo)
	}
	if err == nil && config.Audio {
		err = p.add(webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeOpus, ClockRate: 48000, Channels: 2}, p.sendAudio)
	}
	if err == nil {
		err = p.connect(ctx, url)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Sent returns the bytes sent so far, as a receipt counts them.
func (p *Publisher) Sent() int64 { return p.sent.Load() }

// KeyframeRequests returns the number of PLIs and FIRs that have come.
func (p *Publisher) KeyframeRequests() int { return int(p.requests.Load()) }

// write sends a packet's payload.
type write func(timestamp uint32, last bool, payload []byte)

func (p *Publisher) add(codec webrtc.RTPCodecCapability, send func(write)) error {
	track, err := webrtc.NewTrackLocalStaticRTP(codec, codec.MimeType[:len("video")], "synthetic")
	if err != nil {
		return err
	}
	added, err := p.pc.AddTransceiverFromTrack(track, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionSendonly})
	if err != nil {
		return err
	}
	// pion offers only the feedback that a preference names.
	codec.RTCPFeedback = []webrtc.RTCPFeedback{{Type: "nack"}, {Type: "nack", Parameter: "pli"}, {Type: "ccm", Parameter: "fir"}}
	if err := added.SetCodecPreferences([]webrtc.RTPCodecParameters{{RTPCodecCapability: codec}}); err != nil {
		return err
	}
	p.workers.Go(func() { p.hear(added.Sender()) })
	p.workers.Go(func() {
		select {
		case <-p.connected:
		case <-p.ended:
			return
		}
		number := uint16(firstNumber)
		send(func(timestamp uint32, last bool, payload []byte) {
			packet := &rtp.Packet{Header: rtp.Header{Version: 2, SequenceNumber: number, Timestamp: timestamp, Marker: last}, Payload: payload}
			number++
			p.sent.Add(int64(packet.MarshalSize()))
			_ = track.WriteRTP(packet) // A dead connection shows in Ended.
		})
	})
	return nil
}

func (p *Publisher) hear(sender *webrtc.RTPSender) {
	for {
		packets, _, err := sender.ReadRTCP()
		if err != nil {
			return
		}
		for _, packet := range packets {
			switch packet.(type) {
			case *rtcp.PictureLossIndication, *rtcp.FullIntraRequest:
				p.requests.Add(1)
			}
		}
	}
}

// every calls step with 0, 1, 2… at that interval until the connection ends.
func (p *Publisher) every(interval time.Duration, step func(n uint32)) {
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for n := uint32(0); ; n++ {
		select {
		case <-tick.C:
			step(n)
		case <-p.ended:
			return
		}
	}
}

func (p *Publisher) sendAudio(write write) {
	p.every(audioEvery, func(n uint32) { write(n*960, false, make([]byte, audioBytes)) })
}
