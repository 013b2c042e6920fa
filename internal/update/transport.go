package update

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/protocol"
)

// idleLanes is how many data connections are kept for the next transfers.
const idleLanes = 16

// warmTime is enough for a dial to begin.
const warmTime = 50 * time.Millisecond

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

// Warm opens connections for transfers that are to come, unless some may be open. It
// pays only on a link whose round trip is well above warmTime.
func (s *Sender) Warm(now time.Time, connections int) {
	if len(s.transfers) > 0 || now.Sub(s.used) < s.Transport.IdleConnTimeout {
		return
	}
	s.used = now
	for range connections {
		s.lanes.Go(func() {
			// net/http goes on dialling for a request that has given up, and keeps the connection.
			ctx, cancel := context.WithTimeout(s.Conn.Context(), warmTime)
			defer cancel()
			_ = s.post(ctx, protocol.DataRoute, http.Header{}, nil)
		})
	}
}

// Preview sends a small JPEG that stands in for a picture. Any goroutine may call it.
func (s *Sender) Preview(ctx context.Context, picture Request, jpeg []byte) error {
	return s.post(s.Budget.Bind(ctx, picture.Account), protocol.PreviewRoute+picture.Version.String(), http.Header{}, bytes.NewReader(jpeg))
}

func (s *Sender) post(ctx context.Context, route string, header http.Header, body io.Reader) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+route, body)
	if err != nil {
		return err
	}
	header["Authorization"], header["User-Agent"] = []string{"Bearer " + s.Token}, []string{""}
	request.Header = header
	response, err := s.Transport.RoundTrip(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("a connection for uploads did not open in time")
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	var refusal protocol.Error
	if json.NewDecoder(io.LimitReader(response.Body, protocol.MaxMessageBytes)).Decode(&refusal) != nil || refusal.Code == "" {
		if response.StatusCode == http.StatusRequestEntityTooLarge {
			return errTooLong
		}
		return protocol.Errorf(protocol.CodeInternal, "an upload was answered with %q, not by the server: a captive portal or a proxy may be in the way", response.Status)
	}
	return &refusal
}
