package channel

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/fieldcast/fieldcast/internal/memnet"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/protocol"
)

var (
	homeIdentity, agentIdentity, strangerIdentity = identity(1), identity(2), identity(3)

	campGrant  = protocol.Grant{Role: protocol.RoleSite, Name: "camp", Key: protocol.KeyOf(agentIdentity), Epoch: 1}.Signed(homeIdentity)
	homeServer = Server{URLs: []string{"https://home:443"}, Key: protocol.KeyOf(homeIdentity)}
)

func identity(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is a laptop and a home server, in virtual time.
type world struct {
	t      *testing.T
	net    *memnet.Net
	laptop *memnet.Host
	dialer Dialer
	// acceptor and admit may be changed before the first dial.
	acceptor Acceptor
	admit    func(*protocol.Hello) (protocol.Welcome, error)
	accepted chan *Conn
}

func inWorld(t *testing.T, test func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, net: memnet.New(), accepted: make(chan *Conn, 4)}
		w.laptop = w.net.Host("laptop")
		w.dialer = Dialer{Network: w.laptop, Random: rand.Reader, Identity: agentIdentity}
		w.acceptor = Acceptor{Random: rand.Reader, Identity: homeIdentity, Home: homeServer.Key}
		w.admit = func(*protocol.Hello) (protocol.Welcome, error) {
			return protocol.Welcome{Grant: campGrant, Token: "token"}, nil
		}
		w.serve("home", homeIdentity, func(rw http.ResponseWriter, r *http.Request) {
			if conn, err := w.acceptor.Accept(rw, r, w.admit); err == nil {
				w.accepted <- conn
				<-conn.Context().Done()
				conn.Close(nil)
			}
		})
		test(t, w)
	})
}

// serve answers on port 443 of host, with a certificate that issuer issued.
func (w *world) serve(host string, issuer ed25519.PrivateKey, handler http.HandlerFunc) {
	listener := tls.NewListener(must(w.net.Host(host).Listen(":443")), must(ServerTLS(issuer, w.t.TempDir(), "", "")))
	var server sync.WaitGroup
	server.Go(func() { _ = serve.HTTP(w.t.Context(), listener, handler, slog.New(slog.DiscardHandler)) })
	w.t.Cleanup(server.Wait)
}

func (w *world) dial(server Server, grant protocol.Grant) (*Conn, error) {
	conn, err := w.dialer.Dial(w.t.Context(), server, grant)
	if err == nil {
		w.t.Cleanup(func() { conn.Close(nil) })
	}
	return conn, err
}

// session returns both ends of a channel.
func (w *world) session() (agent, home *Conn) {
	agent = must(w.dial(homeServer, campGrant))
	return agent, <-w.accepted
}

// receiving keeps reading from conn, as its owner would.
func receiving(conn *Conn) <-chan protocol.Message {
	messages := make(chan protocol.Message, 1000)
	go func() {
		defer close(messages)
		_ = conn.Pump(context.Background(), messages)
	}()
	return messages
}

// bulky returns a message that compresses to a little over 32 bytes an entry.
func bulky(entries int) *protocol.Announce {
	a := &protocol.Announce{Entries: make([]protocol.Entry, entries)}
	for i := range a.Entries {
		a.Entries[i].Path = "file"
		rand.Read(a.Entries[i].Digest[:])
	}
	return a
}
