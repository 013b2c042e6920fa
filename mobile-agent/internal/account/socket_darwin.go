package account

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

// The sysctl net.inet.tcp.pcblist_n, which netstat reads too, gives a header and then several
// records for each socket. Each begins with its length and its kind, and is padded to 8 bytes.
// The offsets are those of XNU's struct xinpcb_n and struct xsocket_n, which come in this order.
const (
	recordHeaderSize = 8

	addressesKind       = 0x10 // XSO_INPCB
	remotePortOffset    = 16
	localPortOffset     = 18
	familyFlagsOffset   = 44
	remoteAddressOffset = 48
	localAddressOffset  = 64
	addressesSize       = 80
	flagIPv4            = 0x1 // INP_IPV4

	socketKind   = 0x1 // XSO_SOCKET
	handleOffset = 8
	uidOffset    = 64
	socketSize   = 68
)

func socketOwner(wanted ends) (ID, error) {
	table, err := unix.SysctlRaw("net.inet.tcp.pcblist_n")
	if err != nil {
		return "", err
	}
	found := false
	for len(table) >= recordHeaderSize {
		length := int(binary.NativeEndian.Uint32(table))
		kind := binary.NativeEndian.Uint32(table[4:])
		if length < recordHeaderSize || length > len(table) {
			break
		}
		switch {
		case kind == addressesKind && length >= addressesSize:
			found = endsOf(table) == wanted
		// The record of a socket that is gone holds zeros, which would read as root.
		case kind == socketKind && length >= socketSize && found && binary.NativeEndian.Uint64(table[handleOffset:]) != 0:
			return ID(fmt.Sprint(binary.NativeEndian.Uint32(table[uidOffset:]))), nil
		}
		table = table[min((length+7)&^7, len(table)):]
	}
	return "", ErrNoSocket
}

func endsOf(record []byte) ends {
	end := func(addressOffset, portOffset int) netip.AddrPort {
		address := netip.AddrFrom16([16]byte(record[addressOffset:]))
		if record[familyFlagsOffset]&flagIPv4 != 0 {
			address = netip.AddrFrom4([4]byte(record[addressOffset+12:]))
		}
		return netip.AddrPortFrom(address, binary.BigEndian.Uint16(record[portOffset:]))
	}
	return newEnds(end(localAddressOffset, localPortOffset), end(remoteAddressOffset, remotePortOffset))
}
