package account_test

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/account"
)

// Java's programs, among others, reach 127.0.0.1 through a socket of IPv6.
func TestAClientWithAMappedAddressIsFound(t *testing.T) {
	listener, _, _ := connect(t, "127.0.0.1:0")
	socket, err := unix.Socket(unix.AF_INET6, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Skipf("this computer has no IPv6: %v", err)
	}
	defer func() { _ = unix.Close(socket) }()
	bound := listener.Addr().(*net.TCPAddr)
	if err := unix.Connect(socket, &unix.SockaddrInet6{Addr: bound.AddrPort().Addr().As16(), Port: bound.Port}); err != nil {
		t.Fatal(err)
	}
	server, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if owner, err := account.OfClient(addressOf(server.RemoteAddr()), addressOf(server.LocalAddr())); owner != own(t) {
		t.Errorf("it is owned by %q: %v", owner, err)
	}
}
