package source

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"
)

// tapBuffer is asked of the system, whose own size holds all but the largest keyframes.
const tapBuffer = 1 << 20

// tap takes the RTP and RTCP of one track from ffmpeg, and from no other process.
type tap struct {
	// from gives the packets, and to sends one as ffmpeg would.
	from net.Conn
	to   io.WriteCloser
	// destination returns the last arguments of ffmpeg's output, and gives the command what they refer to.
	destination func(*exec.Cmd) []string
	// genuine reports whether a packet with this SSRC is ffmpeg's.
	genuine func(ssrc uint32) bool
}

// attach adds to an ffmpeg command an output, with the given options, that sends its track here.
func (t *tap) attach(command *exec.Cmd, options []string) {
	command.Args = slices.Concat(command.Args, options, []string{"-f", "rtp", "-packetsize", strconv.Itoa(packetBytes)}, t.destination(command))
}

// listen hands on what comes. finish, called once ffmpeg has ended, waits for the
// last of it and closes the tap.
func (t *tap) listen(media func(*rtp.Packet), reports func(*rtcp.SenderReport)) (finish func()) {
	done := make(chan struct{})
	// This datagram is too short for a packet, and comes after all of ffmpeg's.
	last := []byte(rand.Text()[:8])
	go func() {
		defer close(done)
		defer func() { _ = t.from.Close() }()
		var report rtcp.SenderReport
		var packet rtp.Packet
		for data := make([]byte, 1<<16); ; {
			switch n, err := t.from.Read(data); {
			case err != nil || bytes.Equal(data[:n], last):
				return
			case n > 1 && rtcp.PacketType(data[1]) == rtcp.TypeSenderReport:
				if report.Unmarshal(data[:n]) == nil && t.genuine(report.SSRC) {
					reports(&report)
				}
			case packet.Unmarshal(data[:n]) == nil && t.genuine(packet.SSRC):
				media(&packet)
			}
		}
	}()
	return func() {
		// The deadline is in case the last datagram is lost.
		_ = t.from.SetReadDeadline(time.Now().Add(time.Second))
		_, _ = t.to.Write(last)
		<-done
		_ = t.to.Close()
	}
}
