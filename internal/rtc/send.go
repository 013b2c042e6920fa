package rtc

import (
	"context"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/pion/interceptor"
	"github.com/pion/webrtc/v4"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// queueLength is how far a subscriber may fall behind before it loses packets.
	queueLength = 512
	reportEvery = time.Second
	// udpTimeout is how long Push tries UDP alone. It allows for the six round trips
	// of a handshake by satellite, with one of them lost.
	udpTimeout = 6 * time.Second
	// firstPayloadType starts RTP's dynamic range.
	firstPayloadType = 96
)

// Send answers the offer of a peer that wants to watch stream.
func (p *Port) Send(stream *Stream, offerText string) (session *Session, answer string, err error) {
	o, err := parseOffer(offerText)
	if err != nil {
		return nil, "", err
	}
	var tracks []*track
	for _, s := range o.sections {
		t := stream.track(s.MediaName.Media)
		if t == nil || !s.receives {
			s.idle()
			continue
		}
		f, ok := s.match(t.Track)
		if !ok {
			return nil, "", protocol.Errorf(protocol.CodeUnsupported, "the stream's %s is %s, which this player does not offer: use another player",
				t.Codec.Media(), strings.ToUpper(string(t.Codec)))
		}
		s.keep("recvonly", f)
		tracks = append(tracks, t)
	}
	if len(tracks) == 0 {
		return nil, "", protocol.Errorf(protocol.CodeUnsupported, "the offer receives nothing that the stream has: offer to receive video and audio")
	}
	return p.answer(o, &interceptor.Registry{}, func(s *Session) error { return s.subscribe(stream, tracks, nil, s.pc.AddTrack) })
}

// Uplink is the way from Push to its peer.
type Uplink struct {
	// Socket carries all of the session's UDP. Push closes it.
	Socket net.PacketConn
	// TCP allows the session to use TCP as well.
	TCP bool
	// Gauge may be nil.
	Gauge Gauge
	// Signal takes an offer to the peer, which must be ICE-lite, and returns its answer.
	Signal func(ctx context.Context, offer string) (answer string, err error)
}

// Push sends stream to a peer until the connection or ctx ends, and returns the cause.
func Push(ctx context.Context, stream *Stream, uplink Uplink) error {
	mux := newMux(uplink.Socket)
	defer func() { _ = mux.Close() }()
	var formats []format
	for i, t := range stream.tracks {
		formats = append(formats, format{t.Track, firstPayloadType + uint8(i)})
	}
	s, err := newSession(newSettings(mux, uplink.TCP), &interceptor.Registry{}, formats)
	if err != nil {
		return err
	}
	if err := s.propose(ctx, stream, uplink); err != nil {
		s.Discard()
		return err
	}
	if uplink.TCP {
		return s.Run(ctx)
	}
	return s.run(ctx, udpTimeout)
}

func (s *Session) propose(ctx context.Context, stream *Stream, uplink Uplink) error {
	err := s.subscribe(stream, stream.tracks, uplink.Gauge, func(local webrtc.TrackLocal) (*webrtc.RTPSender, error) {
		added, err := s.pc.AddTransceiverFromTrack(local, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionSendonly})
		if err != nil {
			return nil, err
		}
		return added.Sender(), nil
	})
	if err != nil {
		return err
	}
	description, err := s.pc.CreateOffer(nil)
	if err != nil {
		return err
	}
	offer, err := s.describe(description)
	if err != nil {
		return err
	}
	answer, err := uplink.Signal(ctx, offer)
	if err != nil {
		return err
	}
	return s.pc.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: answer})
}

// subscriber is the media side of a session that takes from a stream. Its own
// goroutine encrypts and writes, so a slow one delays nobody else.
type subscriber struct {
	pc      *webrtc.PeerConnection
	stream  *Stream
	outlets []*outlet
	queue   chan job
	gauge   Gauge
}

// job is a packet to send or, without one, the sequence number of one to repeat.
type job struct {
	outlet *outlet
	packet *packet
	number uint16
}

func (s *Session) subscribe(stream *Stream, tracks []*track, gauge Gauge, add func(webrtc.TrackLocal) (*webrtc.RTPSender, error)) (err error) {
	sub := &subscriber{pc: s.pc, stream: stream, queue: make(chan job, queueLength), gauge: gauge}
	for _, t := range tracks {
		o := &outlet{subscriber: sub, track: t, credit: maxCredit}
		if o.sender, err = add(o); err != nil {
			return err
		}
		sub.outlets = append(sub.outlets, o)
	}
	s.pump = sub.pump
	return nil
}

func (s *subscriber) pump(ctx context.Context, workers *sync.WaitGroup) {
	for _, o := range s.outlets {
		if o.writer != nil { // The peer may have turned a track down.
			o.attach()
			defer o.detach()
			workers.Go(func() { readControl(ctx, o.sender, o.hear) })
		}
	}
	tick := time.NewTicker(reportEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-tick.C:
			for _, o := range s.outlets {
				o.report(now)
			}
		case j := <-s.queue:
			if j.packet != nil {
				j.outlet.send(j.packet)
			} else {
				j.outlet.repeat(j.number)
			}
		}
	}
}

// enqueue drops j if the queue is full. The peer sees the gap and asks again.
func (s *subscriber) enqueue(j job) {
	select {
	case s.queue <- j:
	default:
	}
}
