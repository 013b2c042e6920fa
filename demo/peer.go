package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/pion/ice/v4"
	"github.com/pion/webrtc/v4"
)

// newPeer returns a WebRTC connection that keeps to loopback.
func newPeer() (*webrtc.PeerConnection, error) {
	var settings webrtc.SettingEngine
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	return webrtc.NewAPI(webrtc.WithSettingEngine(settings)).NewPeerConnection(webrtc.Configuration{})
}

// negotiate connects peer to a WHIP or WHEP endpoint, asking again while that has
// no publisher or no neighbor yet. Closing the peer ends the session.
func negotiate(ctx context.Context, peer *webrtc.PeerConnection, url string) error {
	offer, err := peer.CreateOffer(nil)
	if err != nil {
		return err
	}
	if err := peer.SetLocalDescription(offer); err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) {
		status, body, err := request(ctx, http.MethodPost, url, offer.SDP)
		switch {
		case err != nil || status == http.StatusConflict || status == http.StatusServiceUnavailable:
			return false, err
		case status != http.StatusCreated:
			return false, fmt.Errorf("%s answered %d: %s", url, status, strings.TrimSpace(string(body)))
		}
		return true, peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: string(body)})
	})
}

// request sends sdp, which may be empty, and reads the whole answer.
func request(ctx context.Context, method, url, sdp string) (status int, body []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(sdp))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/sdp")
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}
