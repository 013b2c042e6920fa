// Package account tells which account of this computer owns a TCP socket or a file.
// It asks the system, so no program can claim to be another's.
package account

import (
	"errors"
	"net/netip"
)

// ID names an account: a numeric user ID, or on Windows a security identifier.
type ID string

// ErrNoSocket says that no process holds such a socket.
var ErrNoSocket = errors.New("the system lists no such open socket")

// ends identifies a TCP socket. A listening one has no remote end.
type ends struct{ local, remote netip.AddrPort }

// newEnds brings the addresses to one form, since a socket of IPv6 shows an IPv4 address as a mapped one.
func newEnds(local, remote netip.AddrPort) ends {
	if remote.Addr().Unmap().IsUnspecified() {
		remote = netip.AddrPort{}
	}
	return ends{plain(local), plain(remote)}
}

func plain(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(address.Addr().Unmap().WithZone(""), address.Port())
}

// OfClient returns the owner of the client's end of a connection within this computer.
func OfClient(client, server netip.AddrPort) (ID, error) {
	return socketOwner(newEnds(client, server))
}

// OfListener returns the owner of the socket that listens on exactly this address.
func OfListener(address netip.AddrPort) (ID, error) {
	return socketOwner(newEnds(address, netip.AddrPort{}))
}
