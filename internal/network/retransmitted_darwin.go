package network

import "golang.org/x/sys/unix"

func retransmitted(fd uintptr) Retransmissions {
	info, err := unix.GetsockoptTCPConnectionInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_CONNECTION_INFO)
	if err != nil {
		return Retransmissions{}
	}
	return Retransmissions{Segments: int64(info.Txretransmitpackets), Bytes: int64(info.Txretransmitbytes)}
}
