package channel

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	dialTimeout = 20 * time.Second
	// headStart is how long an address is tried alone before the next joins in.
	headStart = 500 * time.Millisecond
)

// Server is a peer that listens: any of its URLs, and the key it must prove.
type Server struct {
	URLs []string     `json:"urls"`
	Key  protocol.Key `json:"key"`
}

// Dialer opens channels as one identity.
type Dialer struct {
	Network  network.Network
	Random   io.Reader
	Identity ed25519.PrivateKey
	// Mirrors is the digest of those that an agent knows.
	Mirrors protocol.Digest
}

// On returns a dialer for another network.
func (d Dialer) On(n network.Network) Dialer {
	d.Network = n
	return d
}

// Transport makes HTTP/1.1 requests to the server with the given key, each on a
// TCP connection of its own.
func (d Dialer) Transport(server protocol.Key) *http.Transport {
	return &http.Transport{
		DisableCompression: true,
		DialTLSContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, dialTimeout)
			defer cancel()
			host, _, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			raw, err := d.Network.Dial(ctx, address)
			if err != nil {
				return nil, err
			}
			conn := tls.Client(raw, clientTLS(server, host))
			if err := conn.HandshakeContext(ctx); err != nil {
				_ = raw.Close()
				return nil, err
			}
			return abruptConn{conn, raw}, nil
		},
	}
}

// Client follows no redirect, which could lead away from the server that has proved its key.
func Client(transport *http.Transport) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// abruptConn closes without TLS's closing alert, which waits up to 5 s behind a
// full send buffer. HTTP and WebSocket mark their own ends.
type abruptConn struct {
	net.Conn
	raw net.Conn
}

func (c abruptConn) Close() error { return c.raw.Close() }

// NetConn returns the connection under TLS.
func (c abruptConn) NetConn() net.Conn { return c.raw }

// Dial opens a session as the holder of grant. It lasts until ctx ends or it is closed.
func (d Dialer) Dial(ctx context.Context, server Server, grant protocol.Grant) (*Conn, error) {
	return d.connect(ctx, server, &protocol.Hello{Role: grant.Role, Grant: &grant, Mirrors: d.Mirrors})
}

// Visit is Dial for a session that only reads, beside the site's own.
func (d Dialer) Visit(ctx context.Context, server Server, grant protocol.Grant) (*Conn, error) {
	return d.connect(ctx, server, &protocol.Hello{Role: grant.Role, Grant: &grant, Visit: true})
}

// Join redeems an invite and returns home's Welcome, which holds the new grant.
func (d Dialer) Join(ctx context.Context, invite protocol.Invite, role protocol.Role) (protocol.Welcome, error) {
	conn, err := d.connect(ctx, Server{invite.URLs, invite.Home}, &protocol.Hello{Role: role, Secret: invite.Secret[:]})
	if err != nil {
		return protocol.Welcome{}, err
	}
	conn.Close(nil)
	return conn.Welcome, conn.Welcome.Grant.Verify(invite.Home)
}

func (d Dialer) connect(ctx context.Context, server Server, hello *protocol.Hello) (*Conn, error) {
	socket, address, err := d.race(ctx, server)
	if err != nil {
		return nil, err
	}
	conn := open(ctx, socket)
	conn.URL = address
	if err := d.greet(conn, server.Key, hello); err != nil {
		conn.Close(nil)
		return nil, err
	}
	conn.workers.Go(conn.keepAlive)
	return conn, nil
}

// race returns the WebSocket of the first URL that answers.
func (d Dialer) race(ctx context.Context, server Server) (winner *websocket.Conn, address string, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	options := &websocket.DialOptions{HTTPClient: Client(d.Transport(server.Key)), CompressionMode: websocket.CompressionNoContextTakeover}
	defer options.HTTPClient.CloseIdleConnections()
	var attempts sync.WaitGroup
	var first sync.Mutex
	failures := make([]error, len(server.URLs))
	for i, candidate := range server.URLs {
		attempts.Go(func() {
			backoff.Sleep(ctx, time.Duration(i)*headStart)
			socket, response, err := websocket.Dial(ctx, candidate+protocol.ControlRoute, options) //nolint:bodyclose // Dial closes it.
			if err != nil && response != nil {
				err = wrongAnswer(response.StatusCode)
			}
			if failures[i] = err; err != nil {
				return
			}
			if !first.TryLock() {
				_ = socket.CloseNow()
				return
			}
			winner, address = socket, candidate
			cancel()
		})
	}
	attempts.Wait()
	if winner == nil {
		return nil, "", fmt.Errorf("cannot reach %s: %w", strings.Join(server.URLs, " or "), plainest(failures))
	}
	return winner, address, nil
}

func wrongAnswer(status int) error {
	answer := fmt.Sprint("the answer was ", status, " ", http.StatusText(status))
	switch {
	case status == http.StatusTooManyRequests:
		return errors.New(answer + ": too many have come from this address")
	case status >= http.StatusInternalServerError && status != http.StatusNetworkAuthenticationRequired:
		return errors.New(answer + ": a proxy may be waiting for the server")
	}
	return errors.New(answer + ", not Fieldcast's; a captive portal may be in the way, or a proxy that passes no WebSocket")
}

// plainest picks the failure that tells the user most, without its wrappings.
func plainest(failures []error) error {
	if len(failures) == 0 {
		return errors.New("no address is known")
	}
	if errors.Is(errors.Join(failures...), ErrStranger) {
		return ErrStranger
	}
	if _, plain := errors.AsType[tls.RecordHeaderError](failures[0]); plain || errors.Is(failures[0], http.ErrSchemeMismatch) {
		return errors.New("the answer was not TLS; a captive portal may be in the way, or this is not the server's HTTPS port")
	}
	if errors.Is(failures[0], context.DeadlineExceeded) {
		return errors.New("no answer")
	}
	if failure, ok := errors.AsType[*net.OpError](failures[0]); ok {
		return failure.Err
	}
	if failure, ok := errors.AsType[*url.Error](failures[0]); ok {
		return failure.Err
	}
	return failures[0]
}

func (d Dialer) greet(conn *Conn, server protocol.Key, hello *protocol.Hello) error {
	challenge, err := expect[*protocol.Challenge](conn)
	if err != nil {
		return err
	}
	if !slices.Contains(challenge.Revisions, protocol.Revision) {
		return protocol.Errorf(protocol.CodeRevision, "the server speaks protocol revisions %v and this program %d: upgrade it",
			challenge.Revisions, protocol.Revision)
	}
	hello.Revision = protocol.Revision
	if _, err := io.ReadFull(d.Random, hello.Nonce[:]); err != nil {
		return err
	}
	hello.Sign(challenge, server, d.Identity)
	if err := conn.Send(hello); err != nil {
		return err
	}
	welcome, err := expect[*protocol.Welcome](conn)
	if err != nil {
		return err
	}
	conn.Welcome = *welcome
	return welcome.Verify(challenge, hello, server)
}

func expect[M protocol.Message](conn *Conn) (M, error) {
	m, err := conn.Receive()
	expected, ok := m.(M)
	if err == nil && !ok {
		err = protocol.Errorf(protocol.CodeBadMessage, "expected %T in the handshake, got %T", expected, m)
	}
	return expected, err
}
