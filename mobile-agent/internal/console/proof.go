package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
)

// ProofRoute is where the agent shows that it knows the token, before a command sends that.
// The query is a challenge, and the answer is in ProofHeader.
const (
	ProofRoute  = "/api/proof"
	ProofHeader = "Fieldcast-Proof"
)

// Proof is the answer to a challenge. It names the address that was called, so that a
// program on another port cannot pass on the answer of the real agent.
func Proof(token, challenge string, server net.Addr) string {
	mac := hmac.New(sha256.New, []byte(token))
	fmt.Fprintf(mac, "fieldcast console proof\n%s\n%s", server, challenge)
	return hex.EncodeToString(mac.Sum(nil))
}

func (c Console) prove(w http.ResponseWriter, r *http.Request) {
	server, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr) // net/http always sets it.
	w.Header().Set(ProofHeader, Proof(c.Token, r.URL.RawQuery, server))
	w.WriteHeader(http.StatusNoContent)
}
