package source

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pion/rtp"

	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/protocol"
)

func TestTracksFollowTheInputAndTheEncoders(t *testing.T) {
	for _, c := range []struct {
		video, audio   bool
		encoders, want string
	}{
		{true, true, " libvpx libx264 libopus ", "h264,opus"},
		{true, false, " libx264rgb libvpx ", "vp8"},
		{false, true, " libopus ", "opus"},
		{true, false, " libvpx-vp9 ", ""},
		{true, true, " libx264 ", ""},
	} {
		tracks, err := chooseTracks(c.video, c.audio, []byte(c.encoders))
		if got := codecNames(tracks); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestEachCodecComesOutAsSmallRTPPackets(t *testing.T) {
	rig.Need(t, "ffmpeg")
	in := input{options: []string{"-f", "lavfi"}, address: "testsrc2=size=321x241:duration=0.2[out0];sine=duration=0.2[out1]"}
	for _, codec := range []protocol.Codec{protocol.CodecVP8, protocol.CodecH264, protocol.CodecOpus} {
		socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = socket.Close() })
		arguments := append(inputArguments(in, false), outputArguments(codec, defaultRate, socket.LocalAddr().(*net.UDPAddr).Port)...)
		if command, output := ffmpeg(t.Context(), arguments...); command.Run() != nil {
			t.Fatalf("%s: %s", codec, output.text)
		}
		_ = socket.SetReadDeadline(time.Now().Add(rig.Patience))
		// The marker ends the first frame. A sender report, which comes before it, has no dynamic type.
		data := make([]byte, 2*packetBytes)
		for p := (rtp.Packet{}); !p.Marker || p.PayloadType < 96; {
			n, err := socket.Read(data)
			if err != nil || n > packetBytes {
				t.Fatalf("%s: a packet of %d bytes, %v", codec, n, err)
			}
			_ = p.Unmarshal(data[:n])
		}
	}
}

func TestFileWithoutMediaIsRefused(t *testing.T) {
	rig.Need(t, "ffmpeg")
	name := filepath.Join(t.TempDir(), "broken.mp4")
	if err := os.WriteFile(name, []byte("not a video"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := Stream(t.Context(), StreamConfig{Input: name}); err == nil || !strings.Contains(err.Error(), "no video or sound in "+name) {
		t.Errorf("got %v", err)
	}
}
