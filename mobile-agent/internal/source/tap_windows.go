package source

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"os/exec"
)

// newTap opens a port on loopback. ffmpeg's packets are known by a random SSRC, since Windows shows a
// command line to no other account. Its socket is connected so that it fails, and ends, if this process is killed.
func newTap() (*tap, error) {
	from, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	_ = from.SetReadBuffer(tapBuffer) // A smaller buffer also works.
	address := from.LocalAddr().(*net.UDPAddr)
	to, err := net.DialUDP("udp", nil, address)
	if err != nil {
		_ = from.Close()
		return nil, err
	}
	secret := 1 + rand.Uint32N(math.MaxInt32)
	destination := func(*exec.Cmd) []string {
		return []string{"-ssrc", fmt.Sprint(secret), fmt.Sprintf("rtp://%s?rtcpport=%d&localaddr=127.0.0.1&connect=1", address, address.Port)}
	}
	return &tap{from: from, to: to, destination: destination, genuine: func(ssrc uint32) bool { return ssrc == secret }}, nil
}
