package link

import (
	"errors"
	"syscall"
)

// narrow gives a listener a small buffer and Ethernet's segment size. The latter
// matters most: Linux sizes a caller's send buffer by its segments, which on
// loopback would let it hold megabytes. Up to half a megabyte remains.
func narrow(_, _ string, socket syscall.RawConn) (err error) {
	failure := socket.Control(func(fd uintptr) {
		err = errors.Join(
			syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, socketBytes),
			syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, segmentBytes))
	})
	return errors.Join(failure, err)
}
