package link

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, config Config) *Link {
	l := New(config)
	t.Cleanup(l.Close)
	return l
}

func closing(t *testing.T, conn net.Conn) net.Conn {
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

// connect returns the two ends of a TCP connection through a new port.
func connect(t *testing.T, l *Link) (caller, target net.Conn, port *Port) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	port = must(l.Open())
	port.Forward(listener.Addr().String())
	caller = closing(t, must(net.Dial("tcp", port.Addr())))
	return caller, closing(t, must(listener.Accept())), port
}

func expectRead(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func expectNothing(t *testing.T, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	if n, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("read %d bytes, %v; want silence", n, err)
	}
}

func TestConnectionsShareTheRateAndAreCounted(t *testing.T) {
	const size, rate = 200_000, 1_000_000
	l := start(t, Config{Rate: rate})
	data := make([]byte, size)
	rand.Read(data)
	began := time.Now()
	var targets []net.Conn
	var port *Port
	for range 2 {
		var caller, target net.Conn
		caller, target, port = connect(t, l)
		targets = append(targets, target)
		must(target.Write([]byte("hello")))
		expectRead(t, caller, "hello")
		go func() { _, _ = caller.Write(data); _ = caller.Close() }()
	}
	for _, target := range targets {
		if got := must(io.ReadAll(target)); !bytes.Equal(got, data) {
			t.Fatalf("%d bytes arrived, not the %d sent", len(got), size)
		}
	}
	if took := time.Since(began); took < 2*size*time.Second/rate-catchUp {
		t.Errorf("it took %s, which is faster than the link", took)
	}
	if all, one := l.Counts(), port.Counts(); all != (Counts{Up: 2 * size, Down: 10}) || one != (Counts{Up: size, Down: 5}) {
		t.Errorf("counted %+v on the link and %+v on one port", all, one)
	}
}

func TestDelayAppliesBothWays(t *testing.T) {
	const delay = 50 * time.Millisecond
	caller, target, _ := connect(t, start(t, Config{Delay: delay}))
	began := time.Now()
	must(caller.Write([]byte("ping")))
	expectRead(t, target, "ping")
	must(target.Write([]byte("pong")))
	expectRead(t, caller, "pong")
	if took := time.Since(began); took < 2*delay {
		t.Errorf("a round trip took %s", took)
	}
}

func TestLittleHidesInTheKernel(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("socket buffers are narrowed only on Linux")
	}
	l := start(t, Config{Rate: 100_000})
	caller, _, _ := connect(t, l)
	_ = caller.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
	n, _ := caller.Write(make([]byte, 8<<20))
	if hidden := int64(n) - l.Counts().Up; hidden > 1<<20 {
		t.Errorf("%d bytes were written that have not crossed", hidden)
	}
}

func TestCutResetsUntilRestored(t *testing.T) {
	l := start(t, Config{})
	caller, target, port := connect(t, l)
	must(caller.Write([]byte("up")))
	expectRead(t, target, "up")
	l.Cut()
	ends := []net.Conn{caller, target}
	if late, err := net.Dial("tcp", port.Addr()); err == nil {
		ends = append(ends, closing(t, late))
	}
	for i, conn := range ends {
		if _, err := conn.Read(make([]byte, 1)); err == nil || errors.Is(err, io.EOF) || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("end %d got %v, want a reset", i, err)
		}
	}
	l.Restore()
	caller, target, _ = connect(t, l)
	must(caller.Write([]byte("again")))
	expectRead(t, target, "again")
}

func TestSilenceHoldsDataBackAndLosesNone(t *testing.T) {
	l := start(t, Config{})
	caller, target, _ := connect(t, l)
	l.Silence()
	must(caller.Write([]byte("up")))
	must(target.Write([]byte("down")))
	expectNothing(t, target)
	expectNothing(t, caller)
	l.Restore()
	expectRead(t, target, "up")
	expectRead(t, caller, "down")
}

func TestStrandedConnectionNeverHearsOfTheClose(t *testing.T) {
	l := start(t, Config{})
	caller, target, _ := connect(t, l)
	l.Strand()
	must(caller.Write([]byte("lost")))
	_ = caller.Close()
	expectNothing(t, target)
	caller, target, _ = connect(t, l)
	must(caller.Write([]byte("new")))
	expectRead(t, target, "new")
}

func TestDatagramsBeyondTheBufferAreDropped(t *testing.T) {
	const size, sent, fit = 1000, 30, 10
	l := start(t, Config{Rate: 20 * size, Buffer: fit * size})
	target := must(net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	closing(t, target)
	port := must(l.Open())
	port.Forward(target.LocalAddr().String())
	caller := closing(t, must(net.Dial("udp", port.Addr())))
	for i := range sent {
		must(caller.Write(bytes.Repeat([]byte{byte(i)}, size)))
	}
	buffer := make([]byte, 2*size)
	for i := range fit {
		n, from, err := target.ReadFrom(buffer)
		if err != nil || n != size || buffer[0] != byte(i) {
			t.Fatalf("datagram %d: got number %d of %d bytes, %v", i, buffer[0], n, err)
		}
		must(target.WriteTo([]byte("ack"), from))
		expectRead(t, caller, "ack")
	}
	if c := l.Counts(); c.Dropped == 0 || c.Up < fit*size || c.Up+c.Dropped > sent*size || c.Down != 3*fit {
		t.Errorf("counted %+v", c)
	}
}
