package rtc

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/interceptor"
	"github.com/pion/interceptor/pkg/report"
	"github.com/pion/rtcp"
	"github.com/pion/webrtc/v4"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// feedbackEvery is how often losses and keyframe requests are looked at.
	feedbackEvery = 20 * time.Millisecond
	// keyframeEvery is the least time between keyframe requests. A keyframe costs
	// the uplink as much as ten other frames.
	keyframeEvery = 500 * time.Millisecond
)

// Receive answers the offer of a peer that will fill stream. The session adds the
// size of each new packet to received.
func (p *Port) Receive(stream *Stream, offerText string, received *atomic.Int64) (session *Session, answer string, err error) {
	o, err := parseOffer(offerText)
	if err != nil {
		return nil, "", err
	}
	taken := 0
	for _, s := range o.sections {
		t := stream.track(s.MediaName.Media)
		i := slices.IndexFunc(s.formats, func(f format) bool { return t != nil && f.Codec == t.Codec })
		if !s.sends || i < 0 {
			s.idle()
			continue
		}
		s.keep("sendonly", s.formats[i])
		taken++
	}
	if taken != len(stream.tracks) {
		return nil, "", protocol.Errorf(protocol.CodeUnsupported, "the offer does not send the tracks that were declared")
	}
	// Receiver reports are what lets a browser raise its bitrate.
	reports, err := report.NewReceiverInterceptor(report.WithReceiverLoggerFactory(silent()))
	if err != nil {
		return nil, "", err
	}
	interceptors := &interceptor.Registry{}
	interceptors.Add(reports)
	return p.answer(o, interceptors, func(s *Session) error {
		r := &receiver{pc: s.pc, stream: stream, received: received, arrivals: make(chan *inbound, len(stream.tracks))}
		s.pc.OnTrack(r.arrive)
		s.pump = r.pump
		return nil
	})
}

// receiver is the media side of a session that fills a stream.
type receiver struct {
	pc       *webrtc.PeerConnection
	stream   *Stream
	received *atomic.Int64
	arrivals chan *inbound
}

// inbound is a track whose first packet has come.
type inbound struct {
	*Inlet
	remote  *webrtc.TrackRemote
	control *webrtc.RTPReceiver
}

func (r *receiver) arrive(remote *webrtc.TrackRemote, control *webrtc.RTPReceiver) {
	if r.stream.track(remote.Kind().String()) == nil {
		return
	}
	select {
	case r.arrivals <- &inbound{remote: remote, control: control}:
	default:
	}
}

func (r *receiver) pump(ctx context.Context, workers *sync.WaitGroup) {
	tracks := map[webrtc.RTPCodecType]*inbound{}
	var lastRequest time.Time
	tick := time.NewTicker(feedbackEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case in := <-r.arrivals:
			if kind := in.remote.Kind(); tracks[kind] == nil {
				tracks[kind], in.Inlet = in, r.stream.Inlet(kind.String())
				workers.Go(func() { in.readMedia(ctx, r.received) })
				workers.Go(func() { readControl(ctx, in.control, func(p rtcp.Packet) { r.hear(in, p) }) })
			}
		case now := <-tick.C:
			for _, in := range tracks {
				if missing := in.missing(now); len(missing) > 0 {
					r.tell(&rtcp.TransportLayerNack{MediaSSRC: in.ssrc(), Nacks: rtcp.NackPairsFromSequenceNumbers(missing)})
				}
			}
			video := tracks[webrtc.RTPCodecTypeVideo]
			if video != nil && now.Sub(lastRequest) >= keyframeEvery && r.stream.wantKeyframe.Swap(false) {
				r.tell(&rtcp.PictureLossIndication{MediaSSRC: video.ssrc()})
				lastRequest = now
			}
		}
	}
}

// tell sends feedback, which may be lost like any other packet.
func (r *receiver) tell(feedback rtcp.Packet) { _ = r.pc.WriteRTCP([]rtcp.Packet{feedback}) }

func (in *inbound) ssrc() uint32 { return uint32(in.remote.SSRC()) }

func (in *inbound) readMedia(ctx context.Context, received *atomic.Int64) {
	for ctx.Err() == nil {
		p, _, err := in.remote.ReadRTP()
		if closed(err) {
			return
		}
		if err == nil {
			received.Add(in.Write(p))
		}
	}
}

func (r *receiver) hear(in *inbound, p rtcp.Packet) {
	switch p := p.(type) {
	case *rtcp.SenderReport:
		if p.SSRC == in.ssrc() {
			in.Report(p)
		}
	case *rtcp.ApplicationDefined:
		if answer := echo(p); answer != nil {
			r.tell(answer)
		}
	}
}

type controlReader interface {
	ReadRTCP() ([]rtcp.Packet, interceptor.Attributes, error)
}

// readControl hands RTCP to hear until the connection closes.
func readControl(ctx context.Context, from controlReader, hear func(rtcp.Packet)) {
	for ctx.Err() == nil {
		packets, _, err := from.ReadRTCP()
		if closed(err) {
			return
		}
		for _, p := range packets {
			hear(p)
		}
	}
}

// closed tells the end of a connection from one malformed packet.
func closed(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe) }
