package uplink

import (
	"context"
	"net"
	"runtime"
	"time"

	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/pacer"
)

const (
	// usualSegment is what a TCP segment carries where the system does not tell.
	usualSegment = 1440
	// An unpaced write is what its connection carried in one of strides parts of the
	// last strideEvery, up to longestStride. So a pacer that steps in has its way soon.
	strideEvery, strides = 200 * time.Millisecond, 10
	longestStride        = 64 << 10
	largestBuffer        = 4 << 20
)

// Charged returns n with connections that never wait, but are charged.
func (u *Uplink) Charged(n network.Network) network.Network { return wrapped{Network: n, uplink: u} }

// Control is Charged for a new session with home, whose round trip it measures anew.
func (u *Uplink) Control(n network.Network) network.Network {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.roundTrip = 0
	return wrapped{Network: n, uplink: u, timed: true}
}

// Paced returns n with connections for uploads. A suspension takes effect on them
// at once: the kernel holds little that is unsent, and drops it when they close.
func (u *Uplink) Paced(n network.Network) network.Network { return wrapped{n, u, true, true} }

// RoundTrip is the least time that it has taken to connect to home in this session.
func (u *Uplink) RoundTrip() time.Duration {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.roundTrip
}

type wrapped struct {
	network.Network
	uplink       *Uplink
	timed, paced bool
}

func (n wrapped) Dial(ctx context.Context, address string) (net.Conn, error) {
	began := time.Now()
	conn, err := n.Network.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	charged := &chargedConn{Conn: conn, uplink: n.uplink, socket: newSocket(conn), headers: 52}
	if remote, ok := conn.RemoteAddr().(*net.TCPAddr); ok && remote.IP.To4() == nil {
		charged.headers += 20
	}
	charged.segment = min(charged.socket.segment(), pacer.Packet-charged.headers)
	n.uplink.mu.Lock()
	if took := time.Since(began); n.timed && (n.uplink.roundTrip == 0 || took < n.uplink.roundTrip) {
		n.uplink.roundTrip = took
	}
	n.uplink.mu.Unlock()
	if !n.paced {
		return charged, nil
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // Uploads work without it.
	}
	charged.socket.holdNothingUnsent()
	paced := &pacedConn{chargedConn: charged}
	paced.open, paced.close = context.WithCancelCause(context.Background())
	return paced, nil
}

// chargedConn counts what it writes as the packets that will carry it.
type chargedConn struct {
	net.Conn
	uplink *Uplink
	socket socket
	// segment is the payload of a full packet, and headers the rest of it.
	segment, headers int
}

// NetConn returns the connection underneath.
func (c *chargedConn) NetConn() net.Conn { return c.Conn }

func (c *chargedConn) wire(payload int) int {
	return payload + (payload+c.segment-1)/c.segment*c.headers
}

func (c *chargedConn) Write(p []byte) (int, error) {
	c.uplink.Charge(c.wire(len(p)))
	return c.Conn.Write(p)
}

// pacedConn lies under TLS, so that records stay large however small the writes.
// A write that waits for its turn heeds Close, but no deadline.
type pacedConn struct {
	*chargedConn
	open  context.Context
	close context.CancelCauseFunc
	// stride is the size of an unpaced write, and written counts them since measured.
	stride, written int
	measured        time.Time
	window          int
}

func (c *pacedConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		if n, err = c.await(len(p) - written); err == nil {
			n, err = c.Conn.Write(p[written : written+n])
			written += n
			c.uplink.uploaded.Add(int64(c.wire(n)))
		}
	}
	return written, err
}

// await returns how many of so many bytes may now be written.
func (c *pacedConn) await(bytes int) (int, error) {
	c.resize(int(c.uplink.window.Load()))
	// What TCP holds back now it would send later, in a burst and at a time of its own.
	c.socket.awaitRoom()
	quantum := c.uplink.Quantum()
	if quantum == 0 {
		return c.unpaced(bytes), nil
	}
	most := quantum / (c.segment + c.headers) * c.segment
	if most == 0 {
		most = max(quantum-c.headers, 1)
	}
	bytes = min(bytes, most)
	return bytes, c.uplink.wait(c.open, c.wire(bytes), c.wire(bytes))
}

// resize bounds the bytes in flight by the send buffer. The system never again sizes one
// that was set, so no bound is as large a one as it allows.
func (c *pacedConn) resize(window int) {
	if tcp, ok := c.Conn.(*net.TCPConn); ok && window != c.window {
		if c.window = window; window == 0 {
			window = largestBuffer
		} else if runtime.GOOS == "linux" {
			window = window * 2 / 3 // Linux doubles it, for its own overhead.
		}
		_ = tcp.SetWriteBuffer(window) // Uploads work without it.
	}
}

func (c *pacedConn) unpaced(bytes int) int {
	if elapsed := time.Since(c.measured); elapsed >= strideEvery {
		carried := float64(c.written) * strideEvery.Seconds() / elapsed.Seconds()
		c.stride = max(int(min(carried/strides, longestStride))/c.segment, 2) * c.segment
		c.written, c.measured = 0, time.Now()
	}
	bytes = min(bytes, c.stride)
	c.written += bytes
	return bytes
}

func (c *pacedConn) Close() error {
	c.close(net.ErrClosed)
	return c.Conn.Close()
}
