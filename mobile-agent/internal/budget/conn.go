package budget

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fieldcast/fieldcast/internal/network"
)

// retransmissionsEvery is how often the system is asked what a busy connection has sent twice.
const retransmissionsEvery = time.Second

// countedConn charges a ledger for all that it moves.
type countedConn struct {
	net.Conn
	ledger *Ledger
	// class holds the Class that pays.
	class    atomic.Uint32
	ipHeader int
	// gated says that it fails once overdrawn, the bytes since its account closed, is above lastWords.
	gated     bool
	overdrawn atomic.Int64

	mu sync.Mutex
	// retransmitted is what has been charged of that, as the system reported it at asked.
	retransmitted network.Retransmissions
	asked         time.Time
}

func (c *countedConn) Read(p []byte) (int, error)  { return c.pass(c.Conn.Read, p) }
func (c *countedConn) Write(p []byte) (int, error) { return c.pass(c.Conn.Write, p) }

func (c *countedConn) Close() error {
	c.chargeRetransmissions(0)
	return c.Conn.Close()
}

func (c *countedConn) pass(move func([]byte) (int, error), p []byte) (int, error) {
	var closed error
	if c.gated {
		closed = c.account().Closed()
	}
	if closed == nil {
		c.overdrawn.Store(0)
	} else if c.overdrawn.Load() > lastWords {
		return 0, closed
	}
	n, err := move(p)
	bytes := overTCP(n, c.ipHeader)
	c.overdrawn.Add(int64(bytes))
	c.account().Charge(bytes)
	c.chargeRetransmissions(retransmissionsEvery)
	return n, err
}

func (c *countedConn) account() Account { return c.ledger.Account(Class(c.class.Load())) }

// chargeRetransmissions does nothing if it last asked the system within the pause.
func (c *countedConn) chargeRetransmissions(pause time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.asked) < pause {
		return
	}
	c.asked = time.Now()
	total := network.Retransmitted(c.Conn)
	if total.Segments <= c.retransmitted.Segments {
		return
	}
	headers := (total.Segments - c.retransmitted.Segments) * int64(c.ipHeader+tcpHeader)
	c.account().Charge(int(total.Bytes - c.retransmitted.Bytes + headers))
	c.retransmitted = total
}
