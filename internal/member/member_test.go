package member

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/memnet"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/protocol"
)

var homeIdentity = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func invite(name protocol.Name, secret byte) protocol.Invite {
	return protocol.Invite{Name: name, URLs: []string{"https://home:443"}, Home: protocol.KeyOf(homeIdentity), Secret: [16]byte{secret}}
}

// laptop joins a home whose grants have the secret's first byte as their epoch.
type laptop struct {
	*memnet.Host
	t   *testing.T
	dir string
	// onHello may refuse a join.
	onHello func(*protocol.Hello) error
}

func withLaptop(t *testing.T, test func(t *testing.T, l *laptop)) {
	synctest.Test(t, func(t *testing.T) {
		net := memnet.New()
		l := &laptop{net.Host("laptop"), t, t.TempDir(), func(*protocol.Hello) error { return nil }}
		config, err := channel.ServerTLS(homeIdentity, t.TempDir(), "", "")
		if err != nil {
			t.Fatal(err)
		}
		listener, _ := net.Host("home").Listen(":443")
		var server sync.WaitGroup
		server.Go(func() {
			_ = serve.HTTP(t.Context(), tls.NewListener(listener, config), l, slog.New(slog.DiscardHandler))
		})
		t.Cleanup(server.Wait)
		test(t, l)
	})
}

func (l *laptop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	acceptor := channel.Acceptor{Random: rand.Reader, Identity: homeIdentity}
	conn, err := acceptor.Accept(w, r, func(hello *protocol.Hello) (protocol.Welcome, error) {
		grant := protocol.Grant{Role: hello.Role, Name: "camp", Key: hello.Key, Epoch: protocol.Epoch(hello.Secret[0])}
		return protocol.Welcome{Grant: grant.Signed(homeIdentity), SiteURL: "http://home/camp/"}, l.onHello(hello)
	})
	if err == nil {
		_, err = conn.Receive()
		conn.Close(err)
	}
}

func (l *laptop) join(invite protocol.Invite) (Member, error) {
	return Join(l.t.Context(), l.dir, invite, protocol.RoleSite, l.Host, rand.Reader)
}

func (l *laptop) expectKept(want Member) {
	l.t.Helper()
	if got, err := Load(l.dir); err != nil || !reflect.DeepEqual(got, want) {
		l.t.Errorf("the directory holds %+v, %v; want %+v", got, err, want)
	}
}

func TestJoinIsKeptAndRepeatsOffline(t *testing.T) {
	withLaptop(t, func(t *testing.T, l *laptop) {
		if _, err := Load(l.dir); !errors.Is(err, ErrNotJoined) {
			t.Errorf("before the join: %v", err)
		}
		m, err := l.join(invite("camp", 1))
		if err != nil || m.Grant.Key != protocol.KeyOf(m.Identity()) || m.SiteURL != "http://home/camp/" {
			t.Fatalf("got %+v, %v", m, err)
		}
		l.Cut()
		if _, err := l.join(invite("camp", 1)); err != nil {
			t.Errorf("repeated: %v", err)
		}
		l.expectKept(m)
	})
}

func TestLostAnswerIsRetriedWithTheSameKey(t *testing.T) {
	withLaptop(t, func(t *testing.T, l *laptop) {
		keys := make(chan protocol.Key, 1)
		l.onHello = func(hello *protocol.Hello) error {
			l.Cut()
			keys <- hello.Key
			return nil
		}
		if _, err := l.join(invite("camp", 1)); err == nil || protocol.CodeOf(err) != "" {
			t.Fatalf("got %v, want a failure that may pass", err)
		}
		if _, err := Load(l.dir); !errors.Is(err, ErrNotJoined) {
			t.Errorf("after the failure: %v", err)
		}
		l.Restore()
		first := <-keys
		l.onHello = func(*protocol.Hello) error { return nil }
		if m, err := l.join(invite("camp", 1)); err != nil || m.Grant.Key != first {
			t.Errorf("the second try had another key, or failed: %v", err)
		}
	})
}

func TestOnlyAGoodInviteForTheSameSiteReplacesAMembership(t *testing.T) {
	withLaptop(t, func(t *testing.T, l *laptop) {
		l.onHello = func(hello *protocol.Hello) error {
			if hello.Secret[0] == 4 {
				return protocol.Errorf(protocol.CodeInviteExpired, "expired")
			}
			return nil
		}
		first, _ := l.join(invite("camp", 1))
		elsewhere := invite("camp", 3)
		elsewhere.Home[0]++
		for _, bad := range []protocol.Invite{invite("other", 2), elsewhere, invite("camp", 4)} {
			if _, err := l.join(bad); protocol.CodeOf(err) == "" {
				t.Errorf("invite %d gave %v, want a refusal", bad.Secret[0], err)
			}
			l.expectKept(first)
		}
		second, err := l.join(invite("camp", 5))
		if err != nil || second.Grant.Epoch != 5 {
			t.Errorf("got %+v, %v", second, err)
		}
		l.expectKept(second)
	})
}

func TestDamagedFileIsReportedAndKept(t *testing.T) {
	withLaptop(t, func(t *testing.T, l *laptop) {
		name := filepath.Join(l.dir, fileName)
		for _, text := range []string{"", "{", `{"seed":"AAAA"}`} {
			_ = os.WriteFile(name, []byte(text), 0o600)
			_, err := l.join(invite("camp", 1))
			if after, _ := os.ReadFile(name); err == nil || !strings.Contains(err.Error(), "damaged") || string(after) != text {
				t.Errorf("%q gave %v and became %q", text, err, after)
			}
		}
	})
}
