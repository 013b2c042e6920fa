package local

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"net"
	"net/http"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/console"
)

// errStranger says that what listens at the recorded address has not shown that it is the agent.
var errStranger = errors.New("another program, or an earlier release of mobile-agent, answers in the agent's place")

// client calls the agent, and ignores any proxy that the environment names.
func (a Agent) client() *http.Client {
	return &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: a.dial}}
}

// dial returns a connection whose other end knows the token already. Any account
// can take the port of an agent that has stopped, and must learn nothing by that.
func (a Agent) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, release := context.WithTimeout(ctx, patience)
	defer release()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	if err := a.challenge(ctx, conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (a Agent) challenge(ctx context.Context, conn net.Conn) error {
	challenge := rand.Text()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.URL+console.ProofRoute+"?"+challenge, nil)
	if err != nil {
		return err
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	wanted := console.Proof(a.Token, challenge, conn.RemoteAddr())
	if !hmac.Equal([]byte(response.Header.Get(console.ProofHeader)), []byte(wanted)) {
		return errStranger
	}
	return nil
}
