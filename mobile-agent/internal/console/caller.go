package console

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/account"
)

var (
	errElsewhere    = errors.New("this request comes from another computer, or into a container")
	errOtherAccount = errors.New("this request comes from another account on this computer")
)

// callerKey finds, in a request's context, the function that judges the account behind its connection.
type callerKey struct{}

// accountChecker is the console's handler. It learns of each connection from serve.HTTP.
type accountChecker struct {
	http.Handler
	console  Console
	warnings rate.Sometimes
}

func newAccountChecker(c Console, routes http.Handler) *accountChecker {
	return &accountChecker{Handler: routes, console: c, warnings: rate.Sometimes{Interval: 10 * time.Minute}}
}

// ConnContext has the system asked at most once for a connection, and never for one that brings the token.
func (a *accountChecker) ConnContext(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, callerKey{}, sync.OnceValue(func() error {
		err := a.console.checkAccount(conn)
		if errors.Is(err, errOtherAccount) {
			// An encoder seldom shows the text of a refusal.
			a.warnings.Do(func() {
				a.console.Host.Link.Log.Warn("refused another account on this computer: it needs the token, which is in the state directory")
			})
		}
		return err
	}))
}

// fromOwner fails unless a request's connection was made by the agent's owner.
func fromOwner(r *http.Request) error {
	check, known := r.Context().Value(callerKey{}).(func() error)
	if !known {
		return errElsewhere
	}
	return check()
}

// checkAccount admits the account that the agent runs as, and the one that has set up its state
// directory, which differs for a service that runs as the system. Root is not admitted as such:
// it can read the token, and it runs the port forwarders through which any account can call.
func (c Console) checkAccount(conn net.Conn) error {
	client := addressOf(conn.RemoteAddr())
	if !client.Addr().IsLoopback() {
		return errElsewhere
	}
	caller, err := account.OfClient(client, addressOf(conn.LocalAddr()))
	if err != nil {
		return fmt.Errorf("the agent cannot tell which account this request comes from (%w)", err)
	}
	if isOwn(caller) {
		return nil
	}
	if joiner, err := account.OfFile(filepath.Join(c.Host.Dir, "FORMAT")); err == nil && caller == joiner {
		return nil
	}
	return errOtherAccount
}

// knowsItsOwner reports whether the owner can call a listener without the token: it is
// on loopback, and this system tells truly whose it is.
func knowsItsOwner(bound net.Addr) bool {
	address := addressOf(bound)
	if !address.Addr().IsLoopback() {
		return false
	}
	owner, err := account.OfListener(address)
	return err == nil && isOwn(owner)
}

func isOwn(id account.ID) bool {
	own, err := account.Own()
	return err == nil && id == own
}

// addressOf returns the zero value for what is no IP address and port.
func addressOf(address net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(address.String())
	return parsed
}
