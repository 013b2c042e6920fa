package uplink

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fieldcast/fieldcast/internal/memnet"
	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/pacer"
)

// sink returns a host, and a way to dial a server that takes all that it is sent.
func sink(t *testing.T) (*memnet.Host, func(network.Network) net.Conn) {
	world := memnet.New()
	listener, err := world.Host("home").Listen("home:443")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }(conn)
		}
	}()
	return world.Host("field"), func(n network.Network) net.Conn {
		conn, err := n.Dial(t.Context(), "home:443")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
}

func TestConnectionsShareTheCapAndShortMessagesPassIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const most = 50_000
		u := New()
		u.Steer(pacer.Policy{MaxRate: most})
		host, dial := sink(t)
		var (
			uploads sync.WaitGroup
			conns   []net.Conn
		)
		for range 3 {
			conn := dial(u.Paced(host))
			conns = append(conns, conn)
			uploads.Go(func() {
				if n, err := conn.Write(make([]byte, 1<<20)); !errors.Is(err, net.ErrClosed) || n < most {
					t.Errorf("a connection wrote %d bytes, and ended with %v", n, err)
				}
			})
		}
		sent := []int64{0}
		for i := range 500 {
			time.Sleep(10 * time.Millisecond)
			if sent = append(sent, host.Sent()); sent[i+1]-sent[max(i-49, 0)] > most/2 {
				t.Fatalf("%d bytes in half a second", sent[i+1]-sent[max(i-49, 0)])
			}
		}
		control, began := dial(u.Charged(host)), time.Now()
		if _, err := control.Write(make([]byte, 200)); err != nil || time.Since(began) > 0 {
			t.Errorf("a message took %s: %v", time.Since(began), err)
		}
		for _, conn := range conns {
			_ = conn.Close()
		}
		uploads.Wait()
	})
}

func TestUploadsTrickleWhileNoProbeIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := New()
		u.Steer(pacer.Policy{Protect: true})
		u.SetLive(true)
		host, dial := sink(t)
		ctx, stop := context.WithCancel(t.Context())
		probes := make(chan uint32, 1000)
		go u.Probe(ctx, func(number uint32) { probes <- number })
		defer stop()
		if time.Sleep(time.Minute); len(probes) > 0 {
			t.Errorf("%d probes with nothing to upload", len(probes))
		}
		began := time.Now()
		if _, err := dial(u.Paced(host)).Write(make([]byte, 15_000)); err != nil || len(probes) == 0 {
			t.Fatalf("%v, with %d probes", err, len(probes))
		}
		if took := time.Since(began); took < 10*time.Second || took > 20*time.Second {
			t.Errorf("15 KB took %s", took)
		}
		u.SetLive(false)
		began = time.Now()
		if _, err := dial(u.Paced(host)).Write(make([]byte, 15_000)); err != nil || time.Since(began) > 0 {
			t.Errorf("with nothing live they took %s: %v", time.Since(began), err)
		}
	})
}
