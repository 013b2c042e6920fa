package e2e

import (
	"context"
	"net"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/fieldcast/fieldcast/internal/link"
	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/internal/rtcpeer"
)

// liveField is a field with the neighbor "north", which the agent reaches over the
// same uplink as home.
type liveField struct {
	*field
	neighbor *rig.Server
	// control carries the agent's channel to the neighbor, and media its streams.
	control, media *link.Port
}

func newLiveField(t *testing.T) *liveField {
	t.Helper()
	// The buffer is shallow, so that an upload on a link with room hardly delays a stream.
	f := &liveField{field: &field{audience: audience{t, rig.StartHome(t)}, uplink: rig.NewLink(t, link.Config{Buffer: 12_000}), folder: t.TempDir()}}
	f.agent = rig.Join(t, f.home.InviteThrough(f.uplink, "camp"))
	f.control, f.media = rig.OpenPort(t, f.uplink), rig.OpenPort(t, f.uplink)
	f.neighbor = f.home.StartNeighbor("north",
		"--peer-url", "https://"+f.control.Addr(), "--public-rtc-port", strconv.Itoa(f.media.Number()))
	f.control.Forward(f.neighbor.TLS)
	f.media.Forward(f.neighbor.RTC)
	return f
}

func (f *liveField) patience() context.Context {
	ctx, cancel := context.WithTimeout(f.t.Context(), rig.Patience)
	f.t.Cleanup(cancel)
	return ctx
}

// encode publishes the stream "gate" to an agent by WHIP.
func (f *liveField) encode(agent *rig.Server, config rtcpeer.PublisherConfig) *rtcpeer.Publisher {
	f.t.Helper()
	encoder, err := rtcpeer.Publish(f.patience(), agent.URL+"/whip/gate", config)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(encoder.Close)
	return encoder
}

// spectator is a viewer whose packets do not cross the uplink.
type spectator struct {
	*rtcpeer.Viewer
	t      *testing.T
	socket *lossySocket
}

// watch joins the stream "gate" at home or at the neighbor.
func (f *liveField) watch(at *rig.Server) spectator {
	f.t.Helper()
	socket := newLossySocket()
	viewer, err := rtcpeer.Watch(f.patience(), at.URL+"/_/whep/camp/gate", rtcpeer.ViewerConfig{
		Socket: shortcut{socket, must(net.ResolveUDPAddr("udp", f.media.Addr())), must(net.ResolveUDPAddr("udp", f.neighbor.RTC))},
	})
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(viewer.Close)
	return spectator{viewer, f.t, socket}
}

func (s spectator) awaitFrames(more int) {
	s.t.Helper()
	before := s.Seen().Frames
	rig.Eventually(s.t, "frames reach the viewer", func() bool { return s.Seen().Frames >= before+more })
}

// awaitViewers waits until the agent has one stream or feed, with this audience at north.
func (f *liveField) awaitViewers(viewers int) {
	f.t.Helper()
	f.awaitStatus(strconv.Itoa(viewers)+" viewers at north", func(s rig.Status) bool {
		return len(s.Live) == 1 && s.Live[0].Neighbor == "north" && s.Live[0].Viewers == viewers
	})
}

// shortcut talks straight to a neighbor that advertises the uplink's port to everyone.
type shortcut struct {
	net.PacketConn
	advertised, actual net.Addr
}

func (s shortcut) WriteTo(p []byte, _ net.Addr) (int, error) {
	return s.PacketConn.WriteTo(p, s.actual)
}

func (s shortcut) ReadFrom(p []byte) (int, net.Addr, error) {
	n, _, err := s.PacketConn.ReadFrom(p)
	return n, s.advertised, err
}

// lossySocket loses the next toLose packets of video, in either direction.
type lossySocket struct {
	net.PacketConn
	toLose atomic.Int64
}

func newLossySocket() *lossySocket {
	return &lossySocket{PacketConn: must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))}
}

func (s *lossySocket) loses(p []byte) bool {
	// SRTP leaves the version readable, and only video is this large.
	return len(p) > 500 && p[0]>>6 == 2 && s.toLose.Load() > 0 && s.toLose.Add(-1) >= 0
}

func (s *lossySocket) WriteTo(p []byte, to net.Addr) (int, error) {
	if s.loses(p) {
		return len(p), nil
	}
	return s.PacketConn.WriteTo(p, to)
}

func (s *lossySocket) ReadFrom(p []byte) (n int, from net.Addr, err error) {
	for {
		if n, from, err = s.PacketConn.ReadFrom(p); err != nil || !s.loses(p[:n]) {
			return n, from, err
		}
	}
}
