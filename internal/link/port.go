package link

import (
	"context"
	"fmt"
	"net"
	"net/netip"
)

// socketBytes keeps the kernel from holding much that the model does not see.
const socketBytes = 16 << 10

// Port is one port number on loopback, for both TCP and UDP, that leads up the link.
type Port struct {
	link    *Link
	address netip.AddrPort
	// Link.mu guards these.
	target string
	counts Counts
}

// Open adds a port. It resets connections and drops datagrams until Forward is
// called, so its address can be given to a program that has yet to bind its own.
func (l *Link) Open() (*Port, error) {
	var failure error
	for range 20 { // The number that TCP got may be taken for UDP.
		tcp, err := (&net.ListenConfig{Control: narrow, KeepAlive: -1}).Listen(l.ctx, "tcp4", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		p := &Port{link: l, address: tcp.Addr().(*net.TCPAddr).AddrPort()}
		udp, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(p.address))
		if err != nil {
			_ = tcp.Close()
			failure = err
			continue
		}
		_ = udp.SetReadBuffer(4 << 20) // Only the model should drop datagrams.
		context.AfterFunc(l.ctx, func() { _, _ = tcp.Close(), udp.Close() })
		l.workers.Go(func() { p.serveTCP(tcp) })
		l.workers.Go(func() { p.serveUDP(udp) })
		return p, nil
	}
	return nil, fmt.Errorf("no port is free for both TCP and UDP: %w", failure)
}

// Forward sends new connections and senders to target, a host:port.
func (p *Port) Forward(target string) { p.link.change(func() { p.target = target }) }

// Addr is the port's host:port.
func (p *Port) Addr() string { return p.address.String() }

// Number is the port's number.
func (p *Port) Number() int { return int(p.address.Port()) }

// Counts returns what has crossed this port.
func (p *Port) Counts() Counts {
	p.link.mu.Lock()
	defer p.link.mu.Unlock()
	return p.counts
}

func (p *Port) dial(ctx context.Context, network string) (net.Conn, error) {
	p.link.mu.Lock()
	target := p.target
	p.link.mu.Unlock()
	return (&net.Dialer{KeepAlive: -1}).DialContext(ctx, network, target)
}
