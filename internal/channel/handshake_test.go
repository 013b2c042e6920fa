package channel

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/fieldcast/fieldcast/protocol"
)

func TestJoinCarriesTheSecretAndReturnsTheGrant(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		invite := protocol.Invite{Name: "camp", URLs: homeServer.URLs, Home: homeServer.Key, Secret: [16]byte{7}}
		w.admit = func(hello *protocol.Hello) (protocol.Welcome, error) {
			if !bytes.Equal(hello.Secret, invite.Secret[:]) || hello.Key != campGrant.Key || hello.Grant != nil {
				return protocol.Welcome{}, protocol.Errorf(protocol.CodeInviteInvalid, "unknown invite")
			}
			return protocol.Welcome{Grant: campGrant}, nil
		}
		if welcome, err := w.dialer.Join(t.Context(), invite, protocol.RoleSite); err != nil || welcome.Grant != campGrant {
			t.Errorf("got %+v, %v", welcome, err)
		}
		wrong := invite
		wrong.Secret[0]++
		if _, err := w.dialer.Join(t.Context(), wrong, protocol.RoleSite); protocol.CodeOf(err) != protocol.CodeInviteInvalid {
			t.Errorf("with a wrong secret: %v", err)
		}
	})
}

func TestGrantMustBeHomesAndTheCallers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		if _, err := w.dial(homeServer, campGrant.Signed(agentIdentity)); protocol.CodeOf(err) != protocol.CodeBadSignature {
			t.Errorf("a self-made grant: %v", err)
		}
		w.dialer.Identity = strangerIdentity
		if _, err := w.dial(homeServer, campGrant); protocol.CodeOf(err) != protocol.CodeForbidden {
			t.Errorf("another's grant: %v", err)
		}
		if len(w.accepted) > 0 {
			t.Error("a session was opened")
		}
	})
}

func TestStrangerIsToldNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.serve("portal", strangerIdentity, func(http.ResponseWriter, *http.Request) { t.Error("the portal got a request") })
		_, err := w.dial(Server{[]string{"https://home:1", "https://portal:443"}, homeServer.Key}, campGrant)
		if !errors.Is(err, ErrStranger) {
			t.Errorf("got %v", err)
		}
	})
}

// A proxy that ends TLS is accepted by its certificate, so the handshake must
// tell whether the right server is behind it.
func TestServerBehindAGoodCertificateMustHoldTheKey(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.serve("impostor", homeIdentity, func(rw http.ResponseWriter, r *http.Request) {
			conn := open(r.Context(), must(websocket.Accept(rw, r, nil)))
			defer conn.Close(nil)
			challenge, welcome := &protocol.Challenge{Revisions: []int{protocol.Revision}}, &protocol.Welcome{Grant: campGrant}
			_ = conn.Send(challenge)
			welcome.Sign(challenge, must(expect[*protocol.Hello](conn)), strangerIdentity)
			_ = conn.Send(welcome)
			_, _ = conn.Receive()
		})
		if _, err := w.dial(Server{[]string{"https://impostor:443"}, homeServer.Key}, campGrant); protocol.CodeOf(err) != protocol.CodeBadSignature {
			t.Errorf("got %v", err)
		}
	})
}

func TestServerOfAnotherRevision(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.serve("future", homeIdentity, func(rw http.ResponseWriter, r *http.Request) {
			conn := open(r.Context(), must(websocket.Accept(rw, r, nil)))
			defer conn.Close(nil)
			_ = conn.Send(&protocol.Challenge{Revisions: []int{protocol.Revision + 1}})
			_, _ = conn.Receive()
		})
		if _, err := w.dial(Server{[]string{"https://future:443"}, homeServer.Key}, campGrant); protocol.CodeOf(err) != protocol.CodeRevision {
			t.Errorf("got %v", err)
		}
	})
}

// unshaken opens a channel and stops after the challenge.
func (w *world) unshaken() *Conn {
	socket, _, err := w.dialer.race(w.t.Context(), homeServer)
	conn := open(w.t.Context(), must(socket, err))
	w.t.Cleanup(func() { conn.Close(nil) })
	must(expect[*protocol.Challenge](conn))
	return conn
}

func TestWrongAnswersToTheChallenge(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		replayed := &protocol.Hello{Revision: protocol.Revision, Role: protocol.RoleSite, Grant: &campGrant}
		replayed.Sign(&protocol.Challenge{}, homeServer.Key, agentIdentity)
		for want, answer := range map[protocol.Code]protocol.Message{
			protocol.CodeBadSignature: replayed,
			protocol.CodeRevision:     &protocol.Hello{Revision: protocol.Revision + 1},
			protocol.CodeBadMessage:   &protocol.Start{},
		} {
			conn := w.unshaken()
			_ = conn.Send(answer)
			if _, err := conn.Receive(); protocol.CodeOf(err) != want {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}

func TestPingsDoNotProlongAHandshake(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		conn, began := w.unshaken(), time.Now()
		receiving(conn)
		for time.Since(began) < 2*Silence && conn.Send(&protocol.Ping{}) == nil {
			time.Sleep(time.Second)
		}
		if held := time.Since(began); held > Silence+2*time.Second {
			t.Errorf("a stranger held the channel for %s", held)
		}
	})
}

func TestFirstAddressThatAnswersWins(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.net.Host("void").Silence()
		began := time.Now()
		conn := must(w.dial(Server{[]string{"https://void:443", "https://home:443"}, homeServer.Key}, campGrant))
		if conn.URL != "https://home:443" || time.Since(began) != headStart || conn.Welcome.Token != "token" {
			t.Errorf("reached %s after %s, with %+v", conn.URL, time.Since(began), conn.Welcome)
		}
		for url, want := range map[string]string{"https://void:443": "no answer", "https://home:1": "refused"} {
			if _, err := w.dial(Server{[]string{url}, homeServer.Key}, campGrant); err == nil ||
				!strings.HasPrefix(err.Error(), "cannot reach "+url) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", url, err)
			}
		}
	})
}

func TestCertificateDatesDoNotMatterToPeers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		time.Sleep(30 * 365 * 24 * time.Hour)
		if _, err := w.dial(homeServer, campGrant); err != nil {
			t.Error(err)
		}
	})
}

func TestBrowsersKeepSeeingOneCertificateThatTheyAccept(t *testing.T) {
	dir := t.TempDir()
	shown := func() *x509.Certificate {
		config := must(ServerTLS(homeIdentity, dir, "", ""))
		certificate := must(config.GetCertificate(&tls.ClientHelloInfo{SupportedProtos: []string{"h2", "http/1.1"}}))
		return must(x509.ParseCertificate(certificate.Certificate[0]))
	}
	if first := shown(); first.PublicKeyAlgorithm != x509.ECDSA || !first.Equal(shown()) {
		t.Errorf("the certificate is of type %s, or changed with a restart", first.PublicKeyAlgorithm)
	}
	if _, err := ServerTLS(homeIdentity, dir, "missing.pem", ""); err == nil || !strings.Contains(err.Error(), "--tls-cert") {
		t.Errorf("a missing certificate: %v", err)
	}
}
