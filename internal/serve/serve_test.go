package serve

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fieldcast/fieldcast/internal/memnet"
	"github.com/fieldcast/fieldcast/internal/network"
)

func TestPortInUseNamesTheFlag(t *testing.T) {
	taken, err := Listen(network.OS{}, "127.0.0.1:0", "--listen")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	address := taken.Addr().String()
	if _, err := Listen(network.OS{}, address, "--tls-listen"); err == nil ||
		strings.Count(err.Error(), address) != 1 || !strings.HasSuffix(err.Error(), "--tls-listen") {
		t.Errorf("got %v", err)
	}
}

// request starts a server and sends it text. Calling stop ends the server and
// says how long that took.
func request(t *testing.T, text string, handler http.HandlerFunc) (client net.Conn, stop func() time.Duration) {
	host := memnet.New().Host("home")
	listener, _ := host.Listen(":80")
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- HTTP(ctx, listener, handler, slog.New(slog.DiscardHandler)) }()
	client, _ = host.Dial(ctx, "home:80")
	_, _ = io.WriteString(client, text)
	synctest.Wait()
	return client, func() time.Duration {
		began := time.Now()
		cancel()
		if err := <-result; err != nil {
			t.Error(err)
		}
		return time.Since(began)
	}
}

const get = "GET / HTTP/1.1\r\nHost: home\r\n\r\n"

func TestStoppingLetsAResponseFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, stop := request(t, get, func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(grace / 2)
			_, _ = io.WriteString(w, "whole")
		})
		stop()
		if got, _ := io.ReadAll(client); !strings.HasSuffix(string(got), "whole") {
			t.Errorf("got %q", got)
		}
	})
}

func TestStoppingDoesNotWaitForAReaderThatStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, stop := request(t, get, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 4<<20)) })
		if took := stop(); took != grace {
			t.Errorf("it took %s", took)
		}
	})
}

func TestStoppingJoinsHijackedHandlers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var finished atomic.Bool
		_, stop := request(t, get, func(w http.ResponseWriter, r *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			<-r.Context().Done()
			time.Sleep(5 * grace)
			finished.Store(true)
		})
		if stop(); !finished.Load() {
			t.Error("a handler outlived the server")
		}
	})
}

func TestUnfinishedRequestIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, stop := request(t, "GET / HTTP/1.1\r\n", nil)
		defer stop()
		_ = client.SetReadDeadline(time.Now().Add(time.Minute))
		if _, err := io.ReadAll(client); err != nil {
			t.Errorf("the server kept the connection: %v", err)
		}
	})
}
