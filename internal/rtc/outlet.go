package rtc

import (
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"
)

const (
	// Each byte sent earns a peer a quarter byte of repairs, saved up to maxCredit.
	// On a link that is losing packets because it is full, more would only add to it.
	repairShare = 4
	maxCredit   = 128 << 10
)

// outlet is one track on its way to one subscriber. It is a webrtc.TrackLocal.
type outlet struct {
	subscriber *subscriber
	track      *track
	sender     *webrtc.RTPSender
	// writer and header are set during negotiation. From then on only the
	// subscriber's goroutine uses them, and the fields below.
	writer webrtc.TrackLocalWriter
	header rtp.Header
	ssrc   uint32
	// Sequence numbers count from base, so that they start far from wrapping: SRTP
	// cannot recover if the first packets are lost across a wrap.
	base, highest   int64
	credit          int64
	packets, octets uint32
	withdraw        func()
}

func (o *outlet) ID() string       { return o.track.Codec.Media() }
func (o *outlet) RID() string      { return "" }
func (o *outlet) StreamID() string { return "fieldcast" }

func (o *outlet) Kind() webrtc.RTPCodecType { return webrtc.NewRTPCodecType(o.track.Codec.Media()) }

func (o *outlet) Bind(binding webrtc.TrackLocalContext) (webrtc.RTPCodecParameters, error) {
	codecs := binding.CodecParameters()
	if len(codecs) == 0 {
		return webrtc.RTPCodecParameters{}, webrtc.ErrUnsupportedCodec
	}
	o.writer, o.ssrc = binding.WriteStream(), uint32(binding.SSRC())
	o.header = rtp.Header{Version: 2, PayloadType: uint8(codecs[0].PayloadType), SSRC: o.ssrc}
	return codecs[0], nil
}

func (o *outlet) Unbind(webrtc.TrackLocalContext) error { return nil }

func (o *outlet) attach() {
	o.track.mu.Lock()
	defer o.track.mu.Unlock()
	o.base, o.highest = o.track.highest, o.track.highest
	o.track.outlets[o] = struct{}{}
	o.wantKeyframe()
}

func (o *outlet) detach() {
	if o.withdraw != nil {
		o.withdraw()
	}
	o.track.mu.Lock()
	defer o.track.mu.Unlock()
	delete(o.track.outlets, o)
}

func (o *outlet) wantKeyframe() {
	if o.Kind() == webrtc.RTPCodecTypeVideo {
		o.subscriber.stream.wantKeyframe.Store(true)
	}
}

func (o *outlet) offer(p *packet) { o.subscriber.enqueue(job{outlet: o, packet: p}) }

func (o *outlet) send(p *packet) {
	if p.index <= o.base {
		return // A repair for those who were here before.
	}
	o.write(p)
	o.highest = max(o.highest, p.index)
	o.credit = min(o.credit+p.size()/repairShare, maxCredit)
	if o.packets == 1 {
		o.report(time.Now())
		if gauge := o.subscriber.gauge; gauge != nil && o.withdraw == nil {
			o.withdraw = gauge.Offer(o.probe) // The peer hears a track's RTCP from its first packet on.
		}
	}
}

// repeat sends a packet again. One that never got here is being asked for
// upstream, and goes to everyone when it comes.
func (o *outlet) repeat(number uint16) {
	p := o.track.recall(nearest(o.highest, number+uint16(o.base)))
	if p != nil && p.index > o.base && p.index <= o.highest && o.credit >= p.size() {
		o.credit -= p.size()
		o.write(p)
	}
}

func (o *outlet) write(p *packet) {
	o.header.SequenceNumber, o.header.Timestamp, o.header.Marker = uint16(p.index-o.base), p.timestamp, p.marker
	// A packet of padding alone keeps its number, and no more than a byte of it.
	o.header.Padding, o.header.PaddingSize = false, 0
	if len(p.payload) == 0 {
		o.header.Padding, o.header.PaddingSize = true, 1
	}
	if gauge := o.subscriber.gauge; gauge != nil {
		gauge.Charge(wireBytes + int(p.size()))
	}
	_, _ = o.writer.WriteRTP(&o.header, p.payload) // ICE decides when a path is dead.
	o.packets++
	o.octets += uint32(len(p.payload))
}

func (o *outlet) report(now time.Time) {
	if ntp, timestamp, known := o.track.clock(now); known && o.packets > 0 {
		_ = o.subscriber.pc.WriteRTCP([]rtcp.Packet{ // Another follows in a second.
			&rtcp.SenderReport{SSRC: o.ssrc, NTPTime: ntp, RTPTime: timestamp, PacketCount: o.packets, OctetCount: o.octets},
			rtcp.NewCNAMESourceDescription(o.ssrc, o.StreamID()),
		})
	}
}

// hear acts on the subscriber's feedback. A compound packet comes to every track
// that it names.
func (o *outlet) hear(p rtcp.Packet) {
	switch p := p.(type) {
	case *rtcp.PictureLossIndication, *rtcp.FullIntraRequest:
		o.wantKeyframe()
	case *rtcp.ApplicationDefined:
		o.hearEcho(p)
	case *rtcp.TransportLayerNack:
		if p.MediaSSRC != o.ssrc {
			return
		}
		for _, pair := range p.Nacks {
			for number := range pair.Range {
				o.subscriber.enqueue(job{outlet: o, number: number})
			}
		}
	}
}
