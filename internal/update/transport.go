package update

import (
	"net/http"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/protocol"
)

// idleLanes is how many data connections are kept for the next transfers.
const idleLanes = 16

// Transport returns a transport for data requests to the server with the given key.
func Transport(dialer channel.Dialer, server protocol.Key) *http.Transport {
	transport := dialer.Transport(server)
	transport.MaxIdleConnsPerHost = idleLanes
	// A NAT may forget an idle connection without a word.
	transport.IdleConnTimeout = channel.Silence
	// A chunk and its framing then leave in one write, as whole TLS records.
	transport.WriteBufferSize = 2 * chunkBytes
	return transport
}
