package memnet

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/nettest"

	"github.com/fieldcast/fieldcast/internal/network"
)

var _ network.Network = (*Host)(nil)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func connect(from, to *Host) (near, far net.Conn) {
	listener := must(to.Listen(":0"))
	defer listener.Close()
	near = must(from.Dial(context.Background(), listener.Addr().String()))
	return near, must(listener.Accept())
}

func TestBehavesAsANetConn(t *testing.T) {
	nettest.TestConn(t, func() (near, far net.Conn, stop func(), err error) {
		n := New()
		near, far = connect(n.Host("a"), n.Host("b"))
		return near, far, func() { _, _ = near.Close(), far.Close() }, nil
	})
}

func TestConnectionsShareTheUplink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size, delay = 500_000, 30 * time.Millisecond
		n := New()
		laptop := n.Host("laptop")
		laptop.Shape(100_000, delay)
		near1, far1 := connect(laptop, n.Host("home"))
		near2, far2 := connect(laptop, n.Host("home"))
		began := time.Now()
		took := make(chan time.Duration)
		for near, far := range map[net.Conn]net.Conn{near1: far1, near2: far2} {
			go func() { must(near.Write(make([]byte, size))) }()
			go func() { must(io.CopyN(io.Discard, far, size)); took <- time.Since(began) }()
		}
		if first, last := <-took, <-took; first < 9800*time.Millisecond || last != 10*time.Second+delay {
			t.Errorf("they took %s and %s, want both about 10 s", first, last)
		}
		if laptop.Sent() != 2*size {
			t.Errorf("counted %d bytes", laptop.Sent())
		}
	})
}

func TestWriterWaitsForAReaderThatLags(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := New()
		near, _ := connect(n.Host("a"), n.Host("b"))
		_ = near.SetWriteDeadline(time.Now().Add(time.Hour))
		if size, err := near.Write(make([]byte, 2*window)); size != window || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("wrote %d bytes, %v", size, err)
		}
	})
}

func TestCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := New()
		laptop, home := n.Host("laptop"), n.Host("home")
		must(home.Listen(":443"))
		near, far := connect(laptop, home)
		local, console := connect(laptop, laptop)
		must(near.Write([]byte("lost")))
		laptop.Cut()
		if _, err := far.Read(make([]byte, 4)); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("read across the cut: %v", err)
		}
		if _, err := laptop.Dial(t.Context(), "home:443"); !errors.Is(err, syscall.ENETUNREACH) {
			t.Errorf("dial across the cut: %v", err)
		}
		must(local.Write([]byte("x")))
		must(console.Read(make([]byte, 1)))
		laptop.Restore()
		must(laptop.Dial(t.Context(), "home:443"))
	})
}

func TestSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := New()
		laptop, home := n.Host("laptop"), n.Host("home")
		must(home.Listen(":443"))
		near, far := connect(laptop, home)
		laptop.Silence()
		began := time.Now()
		time.AfterFunc(time.Minute, laptop.Restore)
		must(near.Write([]byte("late")))
		_ = near.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		if _, err := laptop.Dial(ctx, "home:443"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("dial into silence: %v", err)
		}
		if got := must(io.ReadAll(far)); string(got) != "late" || time.Since(began) != time.Minute {
			t.Errorf("read %q after %s", got, time.Since(began))
		}
	})
}

func TestAddresses(t *testing.T) {
	n := New()
	home := n.Host("home")
	listener := must(home.Listen("0.0.0.0:80"))
	if listener.Addr().String() != "home:80" {
		t.Errorf("bound %s", listener.Addr())
	}
	if _, err := home.Listen("127.0.0.1:80"); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("second listener: %v", err)
	}
	if _, err := n.Host("laptop").Dial(t.Context(), "localhost:80"); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("another host's loopback: %v", err)
	}
	_ = listener.Close()
	must(home.Listen(":80"))
}
