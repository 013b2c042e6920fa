package network

import "golang.org/x/sys/unix"

func retransmitted(fd uintptr) Retransmissions {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return Retransmissions{}
	}
	return Retransmissions{Segments: int64(info.Total_retrans), Bytes: int64(info.Bytes_retrans)}
}
