// Package rtcpeer is a WHIP publisher of synthetic media and a WHEP viewer that
// checks it, for tests and benchmarks. Both are plain pion with its own NACK and
// reports, and share no code with the relay that they test.
package rtcpeer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/logging"
	"github.com/pion/webrtc/v4"
)

// Refusal is an answer other than 201 to an offer.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return fmt.Sprintf("status %d: %s", r.Status, r.Message) }

// peer is what publisher and viewer have in common.
type peer struct {
	pc  *webrtc.PeerConnection
	mux ice.UDPMux
	// client, unless nil, replaces the default one.
	client *http.Client
	// session is the URL that ends it.
	session          string
	connected, ended chan struct{}
	workers          sync.WaitGroup
}

// open makes a peer on socket or, if that is nil, on loopback. With tcp it uses
// TCP alone.
func (p *peer) open(socket net.PacketConn, tcp bool) (err error) {
	if socket == nil {
		if socket, err = net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}); err != nil {
			return err
		}
	}
	quiet := &logging.DefaultLoggerFactory{Writer: io.Discard}
	p.mux = webrtc.NewICEUDPMux(quiet.NewLogger(""), socket)
	settings := webrtc.SettingEngine{LoggerFactory: quiet}
	settings.SetICEUDPMux(p.mux)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	if tcp {
		settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeTCP4})
		settings.SetIPFilter(net.IP.IsLoopback)
	}
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetSRTPReplayProtectionWindow(2048)
	if p.pc, err = webrtc.NewAPI(webrtc.WithSettingEngine(settings)).NewPeerConnection(webrtc.Configuration{}); err != nil {
		return errors.Join(err, p.mux.Close())
	}
	p.connected, p.ended = make(chan struct{}), make(chan struct{})
	connect, end := sync.OnceFunc(func() { close(p.connected) }), sync.OnceFunc(func() { close(p.ended) })
	p.pc.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		switch state {
		case webrtc.PeerConnectionStateConnected:
			connect()
		case webrtc.PeerConnectionStateFailed, webrtc.PeerConnectionStateClosed:
			end()
		}
	})
	return nil
}

// connect makes the offer, again while the server says to retry, and waits for
// the connection.
func (p *peer) connect(ctx context.Context, url string) error {
	offer, err := p.pc.CreateOffer(nil)
	if err != nil {
		return err
	}
	if err := p.pc.SetLocalDescription(offer); err != nil {
		return err
	}
	answer, retry, err := p.post(ctx, url, offer.SDP)
	for retry {
		select {
		case <-ctx.Done():
			return err
		case <-time.After(50 * time.Millisecond):
		}
		answer, retry, err = p.post(ctx, url, offer.SDP)
	}
	if err != nil {
		return err
	}
	if err := p.pc.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: answer}); err != nil {
		return err
	}
	select {
	case <-p.connected:
		return nil
	case <-p.ended:
		return errors.New("the media connection failed")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *peer) post(ctx context.Context, url, offer string) (answer string, retry bool, err error) {
	response, body, err := p.exchange(ctx, http.MethodPost, url, offer)
	if err != nil {
		return "", false, err
	}
	if response.StatusCode != http.StatusCreated {
		return "", response.Header.Get("Retry-After") != "", &Refusal{response.StatusCode, strings.TrimSpace(body)}
	}
	session, err := response.Location()
	if err != nil {
		return "", false, err
	}
	p.session = session.String()
	return body, false, nil
}

func (p *peer) exchange(ctx context.Context, method, url, sdp string) (*http.Response, string, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(sdp))
	if err != nil {
		return nil, "", err
	}
	request.Header.Set("Content-Type", "application/sdp")
	request.Close = true
	response, err := cmp.Or(p.client, http.DefaultClient).Do(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response, string(body), err
}

// Session returns the URL that the server gave the session.
func (p *peer) Session() string { return p.session }

// Ended reports whether the connection has closed or failed.
func (p *peer) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Close ends the session and waits for all that it started. It may be called again.
func (p *peer) Close() {
	if p.session != "" && !p.Ended() {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_, _, _ = p.exchange(ctx, http.MethodDelete, p.session, "") // The server may be gone.
	}
	_ = p.pc.GracefulClose()
	_ = p.mux.Close()
	<-p.ended
	p.workers.Wait()
}
