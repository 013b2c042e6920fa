package budget

import (
	"context"
	"net"
	"sync/atomic"

	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
)

// A program without privileges sees no headers, so they are reckoned: a segment holds
// segmentBytes, and every second one is acknowledged. What TCP repeats is not seen.
const (
	segmentBytes         = 1440
	tcpHeader, udpHeader = 32, 8
	// openAndClose is the number of packets that begin and end a connection.
	openAndClose = 7
)

// Account is a way to spend: on files and announcements, or on what is live.
type Account struct {
	ledger *Ledger
	live   bool
	// urgentOnly, unless nil, opens the reserve.
	urgentOnly *atomic.Bool
}

// Files returns the account of all that goes to and from home.
func (l *Ledger) Files() Account { return Account{ledger: l} }

// Uploads is Files, but closes at the reserve until urgentOnly is set. A fast link would
// spend the reserve before anyone had stopped the ordinary transfers.
func (l *Ledger) Uploads(urgentOnly *atomic.Bool) Account {
	return Account{ledger: l, urgentOnly: urgentOnly}
}

// Live returns the account of all that goes to and from a neighbor.
func (l *Ledger) Live() Account { return Account{ledger: l, live: true} }

// Closed says why nothing more may be spent, or is nil.
func (a Account) Closed() error {
	if a.live {
		return a.ledger.Standing().NoLive()
	}
	if a.urgentOnly != nil && !a.urgentOnly.Load() {
		return a.ledger.Standing().Low()
	}
	return a.ledger.Standing().Spent()
}

// Charge counts bytes on the wire.
func (a Account) Charge(bytes int) {
	spent := state.Spending{Total: int64(bytes)}
	if a.live {
		spent.Live = spent.Total
	}
	a.ledger.add(spent)
}

// ChargeTCP counts bytes that TCP carries over IPv4.
func (a Account) ChargeTCP(payload int) { a.Charge(overTCP(payload, ipHeader(nil))) }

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

// On returns n with connections that are counted, and that fail once a is closed.
func (a Account) On(n network.Network) network.Network { return counted{n, a} }

type counted struct {
	network.Network
	account Account
}

func (n counted) Dial(ctx context.Context, address string) (net.Conn, error) {
	if err := n.account.Closed(); err != nil {
		return nil, err
	}
	conn, err := n.Network.Dial(ctx, address)
	if err != nil {
		return nil, err // With the link down, no byte has left.
	}
	c := countedConn{conn, n.account, ipHeader(conn.RemoteAddr())}
	n.account.Charge(openAndClose * (c.ipHeader + tcpHeader))
	return c, nil
}

type countedConn struct {
	net.Conn
	account  Account
	ipHeader int
}

func (c countedConn) Read(p []byte) (int, error)  { return c.pass(c.Conn.Read, p) }
func (c countedConn) Write(p []byte) (int, error) { return c.pass(c.Conn.Write, p) }

func (c countedConn) pass(move func([]byte) (int, error), p []byte) (int, error) {
	if err := c.account.Closed(); err != nil {
		return 0, err
	}
	n, err := move(p)
	c.account.Charge(overTCP(n, c.ipHeader))
	return n, err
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
