package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"io"
	"time"

	"github.com/pion/webrtc/v4"
	"github.com/pion/webrtc/v4/pkg/media"
	"github.com/pion/webrtc/v4/pkg/media/ivfreader"
)

// clip is VP8, drawn by make-clip.sh.
//
//go:embed clip.ivf
var clip []byte

// publishClip sends the clip to a WHIP endpoint, over and over, until ctx ends.
func publishClip(ctx context.Context, url string) error {
	frames, interval, err := readClip()
	if err != nil {
		return err
	}
	track, err := webrtc.NewTrackLocalStaticSample(webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeVP8}, "video", clipName)
	if err != nil {
		return err
	}
	peer, err := newPeer()
	if err != nil {
		return err
	}
	defer peer.Close()
	if _, err := peer.AddTransceiverFromTrack(track, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionSendonly}); err != nil {
		return err
	}
	if err := negotiate(ctx, peer, url); err != nil {
		return err
	}
	ticks := time.Tick(interval)
	for i := 0; ; i = (i + 1) % len(frames) {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if err := track.WriteSample(media.Sample{Data: frames[i], Duration: interval}); err != nil {
			return err
		}
	}
}

func readClip() (frames [][]byte, interval time.Duration, err error) {
	reader, header, err := ivfreader.NewWith(bytes.NewReader(clip))
	if err != nil {
		return nil, 0, err
	}
	for {
		frame, _, err := reader.ParseNextFrame()
		if errors.Is(err, io.EOF) {
			return frames, time.Second * time.Duration(header.TimebaseNumerator) / time.Duration(header.TimebaseDenominator), nil
		}
		if err != nil {
			return nil, 0, err
		}
		frames = append(frames, frame)
	}
}
