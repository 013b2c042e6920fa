package budget

import (
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/uplink"
)

func TestWhatTCPSendsTwiceIsCounted(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	l, _ := publish(t, newState(t), "", "", "")
	conn, err := l.Home(uplink.New().Control(network.OS{}), Changes).Dial(t.Context(), listener.Addr().String())
	check(t, err)
	peer, err := listener.Accept()
	check(t, err)
	defer peer.Close()
	socket, err := peer.(*net.TCPConn).SyscallConn()
	check(t, err)

	// A filter that accepts no byte makes the peer lose every packet.
	dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	check(t, socket.Control(func(fd uintptr) {
		check(t, unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll))
	}))
	data := make([]byte, 10*kB)
	_, err = conn.Write(data)
	check(t, err)
	once := l.Standing().Month.Total
	for began := time.Now(); network.Retransmitted(conn.(*countedConn).Conn).Segments == 0; time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("the system reports no retransmission")
		}
	}
	check(t, socket.Control(func(fd uintptr) { check(t, unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_DETACH_FILTER, 0)) }))
	_, err = io.ReadFull(peer, data)
	check(t, err)
	check(t, conn.Close())
	if again := l.Standing().Month.Total - once; again < int64(len(data)) {
		t.Errorf("%d bytes were counted for sending %d again", again, len(data))
	}
}
