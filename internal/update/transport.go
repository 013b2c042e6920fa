package update

import (
	"context"
	"net"
	"net/http"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/protocol"
)

// idleLanes is how many data connections are kept for the next transfers.
const idleLanes = 16

// Transport returns a transport for data requests to the server with the given key.
func Transport(dialer channel.Dialer, server protocol.Key) *http.Transport {
	dialer.Network = dataNetwork{dialer.Network}
	transport := dialer.Transport(server)
	transport.MaxIdleConnsPerHost = idleLanes
	// A NAT may forget an idle connection without a word.
	transport.IdleConnTimeout = channel.Silence
	return transport
}

// dataNetwork makes a suspension take effect at once: the kernel holds little
// that is unsent, and drops it when the connection is closed.
type dataNetwork struct{ network.Network }

func (n dataNetwork) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := n.Network.Dial(ctx, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // Uploads work without either.
		limitUnsent(tcp)
	}
	return conn, err
}
