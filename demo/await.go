package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/pion/webrtc/v4"
)

const (
	// streamPatience is far more than loopback needs.
	streamPatience = time.Minute
	// uploadPatience lets a small folder arrive whole. A large one goes on arriving
	// while the user looks.
	uploadPatience = 5 * time.Second
)

// awaitStream watches a WHEP endpoint, as a browser would, until video arrives.
func awaitStream(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, streamPatience)
	defer cancel()
	peer, err := newPeer()
	if err != nil {
		return err
	}
	defer peer.Close()
	arrived := make(chan struct{})
	peer.OnTrack(func(*webrtc.TrackRemote, *webrtc.RTPReceiver) { close(arrived) })
	if _, err := peer.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly}); err != nil {
		return err
	}
	if err := negotiate(ctx, peer, url); err != nil && ctx.Err() == nil {
		return err
	}
	select {
	case <-arrived:
		return nil
	case <-ctx.Done():
		return errors.New("the clip does not reach a viewer: let the firewall pass UDP on 127.0.0.1")
	}
}

// awaitSite waits until the agent is online and has had time to send the folder.
func awaitSite(ctx context.Context, statusURL string) error {
	began := time.Now()
	return poll(ctx, func() (bool, error) {
		_, body, err := request(ctx, http.MethodGet, statusURL, "")
		if err != nil {
			return false, err
		}
		var status struct {
			Online  bool
			Pending struct{ Files int }
		}
		err = json.Unmarshal(body, &status)
		return status.Online && (status.Pending.Files == 0 || time.Since(began) > uploadPatience), err
	})
}

// poll repeats try until it is done or fails.
func poll(ctx context.Context, try func() (done bool, err error)) error {
	for {
		if done, err := try(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
