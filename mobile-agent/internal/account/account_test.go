package account_test

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/account"
)

func addressOf(a net.Addr) netip.AddrPort { return a.(*net.TCPAddr).AddrPort() }

func own(t *testing.T) account.ID {
	t.Helper()
	id, err := account.Own()
	if err != nil || id == "" {
		t.Fatalf("this process runs as %q: %v", id, err)
	}
	return id
}

// connect returns a listener on a loopback address, and both ends of a connection to it.
func connect(t *testing.T, address string) (listener net.Listener, client, server net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Skipf("this computer cannot listen on %s: %v", address, err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	client, err = net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	server, err = listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return listener, client, server
}

func TestOpenSocketsHaveTheirOwner(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			listener, _, server := connect(t, address)
			if owner, err := account.OfListener(addressOf(listener.Addr())); owner != own(t) {
				t.Errorf("the listener is owned by %q: %v", owner, err)
			}
			client := addressOf(server.RemoteAddr())
			mapped := netip.AddrPortFrom(netip.AddrFrom16(client.Addr().As16()), client.Port())
			for _, client := range []netip.AddrPort{client, mapped} {
				if owner, err := account.OfClient(client, addressOf(server.LocalAddr())); owner != own(t) {
					t.Errorf("the client at %s is owned by %q: %v", client, owner, err)
				}
			}
		})
	}
}

func TestTheSamePortOnAnotherAddressIsAnotherSocket(t *testing.T) {
	_, _, server := connect(t, "127.0.0.1:0")
	other := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.2"), addressOf(server.RemoteAddr()).Port())
	if owner, err := account.OfClient(other, addressOf(server.LocalAddr())); err == nil {
		t.Errorf("a socket that does not exist is owned by %q", owner)
	}
}

func TestAClosedSocketHasNoOwner(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS remembers who owned a closed socket")
	}
	_, client, server := connect(t, "127.0.0.1:0")
	if err := client.Close(); err != nil {
		t.Fatal(err)
	}
	if owner, err := account.OfClient(addressOf(server.RemoteAddr()), addressOf(server.LocalAddr())); err == nil {
		t.Errorf("it is owned by %q", owner)
	}
}

func TestANewFileIsItsMakers(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	// Windows gives the files of an elevated process to the group of administrators.
	const administrators = "S-1-5-32-544"
	if owner, err := account.OfFile(name); owner != own(t) && owner != administrators {
		t.Errorf("it is owned by %q: %v", owner, err)
	}
}
