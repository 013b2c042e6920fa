package network

import (
	"net"
	"syscall"
)

// Retransmissions are the segments that TCP has sent again, and their payload.
type Retransmissions struct{ Segments, Bytes int64 }

// Retransmitted returns those of a connection so far, or none if the system does not report them.
// It looks through wrappers that have a NetConn method.
func Retransmitted(conn net.Conn) (total Retransmissions) {
	switch conn := conn.(type) {
	case interface{ NetConn() net.Conn }:
		return Retransmitted(conn.NetConn())
	case syscall.Conn:
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { total = retransmitted(fd) }) // A closed socket has none.
		}
	}
	return total
}
