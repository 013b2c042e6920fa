//go:build linux || darwin

package uplink

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// socket is the kernel's side of a TCP connection, if it has one. Pacing works
// without it, so failures here are passed over.
type socket struct{ raw syscall.RawConn }

func newSocket(conn net.Conn) (s socket) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		s.raw, _ = tcp.SyscallConn()
	}
	return s
}

func (s socket) control(do func(fd int)) {
	if s.raw != nil {
		_ = s.raw.Control(func(fd uintptr) { do(int(fd)) })
	}
}

func (s socket) segment() int {
	size := usualSegment
	s.control(func(fd int) {
		if told, err := unix.GetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_MAXSEG); err == nil && told > 0 {
			size = told
		}
	})
	return size
}

// holdNothingUnsent has the socket count as full while it holds any byte unsent.
func (s socket) holdNothingUnsent() {
	s.control(func(fd int) { _ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 1) })
}

// awaitRoom waits until the socket is not full. A write alone would not: the kernel
// adds to a segment that is waiting without looking at the limit.
func (s socket) awaitRoom() {
	if s.raw != nil {
		_ = s.raw.Write(func(fd uintptr) bool {
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, 0)
			return ready > 0 || err != nil
		})
	}
}
