package link

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
)

func (p *Port) serveTCP(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		p.link.workers.Go(func() { p.relay(conn.(*net.TCPConn)) })
	}
}

func (p *Port) relay(caller *net.TCPConn) {
	f := p.newConnection()
	if f == nil {
		reset(caller)
		return
	}
	defer p.link.change(f.end)
	f.passable()
	conn, err := p.dial(f.ctx, "tcp")
	if err != nil {
		reset(caller)
		return
	}
	target := conn.(*net.TCPConn)
	_ = target.SetWriteBuffer(socketBytes)
	stop := context.AfterFunc(f.ctx, func() { reset(caller); reset(target) })
	var directions sync.WaitGroup
	directions.Go(func() { f.pipe(caller, target, true) })
	directions.Go(func() { f.pipe(target, caller, false) })
	directions.Wait()
	if stop() {
		_, _ = caller.Close(), target.Close()
	}
}

// pipe carries one direction of a connection, and then its end or its failure.
func (f *flow) pipe(from, to *net.TCPConn, up bool) {
	l := f.port.link
	packets := make(chan *packet, inFlight)
	var readErr error
	l.workers.Go(func() {
		defer close(packets)
		readErr = f.read(from, packets, up)
	})
	err := f.deliver(packets, to)
	if f.passable() && err == nil && errors.Is(readErr, io.EOF) {
		_ = to.CloseWrite()
		return
	}
	l.change(f.end)
}

func (f *flow) read(from io.Reader, packets chan<- *packet, up bool) error {
	l := f.port.link
	buffer := make([]byte, 32<<10)
	for {
		size := len(buffer)
		if up {
			size = min(size, l.readSize())
		}
		n, err := from.Read(buffer[:size])
		if err != nil {
			return err
		}
		select {
		case packets <- l.admit(f, slices.Clone(buffer[:n]), up):
		case <-f.ctx.Done():
			return f.ctx.Err()
		}
	}
}

func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}
