package budget

import (
	"context"
	"errors"
	"net"
	"net/http/httptrace"
	"syscall"

	"github.com/fieldcast/fieldcast/internal/network"
)

// A program without privileges sees no headers, so they are reckoned: a segment holds
// segmentBytes, and every second one is acknowledged.
const (
	segmentBytes         = 1440
	tcpHeader, udpHeader = 32, 8
	// openAndClose is the number of packets that begin and end a connection, and refusal that of one which is refused.
	openAndClose, refusal = 7, 2
)

// lastWords is how much a connection may still move once its account is closed, to tell its peer why it ends.
// Two messages of lines may be on their way before that word.
const lastWords = 200_000

func overTCP(payload, ipHeader int) int {
	segments := (payload + segmentBytes - 1) / segmentBytes
	return payload + (segments+(segments+1)/2)*(ipHeader+tcpHeader)
}

func ipHeader(peer net.Addr) int {
	var ip net.IP
	switch peer := peer.(type) {
	case *net.TCPAddr:
		ip = peer.IP
	case *net.UDPAddr:
		ip = peer.IP
	}
	if ip != nil && ip.To4() == nil {
		return 40
	}
	return 20
}

// On returns n with connections that are counted, and that fail soon after a is closed.
func (a Account) On(n network.Network) network.Network {
	return counted{Network: n, ledger: a.ledger, class: a.class, gated: true}
}

// Home returns n with connections that are counted, and that never fail for the budget: the session with home
// must finish what it is saying, and decides itself when to stop. They are paid for as the class, unless
// a request that they carry has been given to Bind.
func (l *Ledger) Home(n network.Network, class Class) network.Network {
	return counted{Network: n, ledger: l, class: class}
}

type classKey struct{}

// Bind returns a context for an HTTP request over Home, whose connection is then paid for as the class.
func Bind(ctx context.Context, class Class) context.Context {
	return httptrace.WithClientTrace(context.WithValue(ctx, classKey{}, class), &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) {
			if secured, ok := got.Conn.(interface{ NetConn() net.Conn }); ok {
				if conn, ok := secured.NetConn().(*countedConn); ok {
					conn.class.Store(uint32(class))
				}
			}
		},
	})
}

type counted struct {
	network.Network
	ledger *Ledger
	class  Class
	gated  bool
}

func (n counted) Dial(ctx context.Context, address string) (net.Conn, error) {
	account := n.ledger.Account(n.class)
	if class, bound := ctx.Value(classKey{}).(Class); bound {
		account.class = class
	}
	if n.gated {
		if err := account.Closed(); err != nil {
			return nil, err
		}
	}
	conn, err := n.Network.Dial(ctx, address)
	if errors.Is(err, syscall.ECONNREFUSED) {
		account.Charge(refusal * (ipHeader(nil) + tcpHeader))
	}
	if err != nil {
		return nil, err // After any other failure the link may be down, and then no byte has left.
	}
	c := &countedConn{Conn: conn, ledger: n.ledger, gated: n.gated, ipHeader: ipHeader(conn.RemoteAddr())}
	c.class.Store(uint32(account.class))
	account.Charge(openAndClose * (c.ipHeader + tcpHeader))
	return c, nil
}

// OnSocket returns a socket whose packets are counted.
func (a Account) OnSocket(socket net.PacketConn) net.PacketConn { return countedSocket{socket, a} }

type countedSocket struct {
	net.PacketConn
	account Account
}

func (s countedSocket) ReadFrom(p []byte) (int, net.Addr, error) {
	n, peer, err := s.PacketConn.ReadFrom(p)
	if err == nil {
		s.account.Charge(n + udpHeader + ipHeader(peer))
	}
	return n, peer, err
}

func (s countedSocket) WriteTo(p []byte, peer net.Addr) (int, error) {
	n, err := s.PacketConn.WriteTo(p, peer)
	if err == nil {
		s.account.Charge(n + udpHeader + ipHeader(peer))
	}
	return n, err
}
