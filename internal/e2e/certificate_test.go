package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// pairNamed returns a self-signed certificate with a common name, and its key.
func pairNamed(name string) (certificate, key []byte) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})
}

func nameShownAt(t *testing.T, address string) string {
	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}
	conn := must(dialer.DialContext(t.Context(), "tcp", address)).(*tls.Conn)
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
}

func TestARenewedCertificateIsShownWithoutARestart(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T, ...string) *rig.Server{
		"home": func(t *testing.T, flags ...string) *rig.Server { return rig.StartHome(t, flags...).Server },
		"neighbor": func(t *testing.T, flags ...string) *rig.Server {
			return rig.StartHome(t).StartNeighbor("north", flags...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
			write := func(certificate, key []byte) {
				must(0, os.WriteFile(certFile, certificate, 0o600))
				must(0, os.WriteFile(keyFile, key, 0o600))
			}
			first, firstKey := pairNamed("first")
			second, secondKey := pairNamed("second")
			third, thirdKey := pairNamed("third")
			write(first, firstKey)
			server := start(t, "--tls-cert", certFile, "--tls-key", keyFile)
			expectKept := func(shown string, warnings int) {
				rig.Eventually(t, "the half-written pair is noticed", func() bool {
					if got := nameShownAt(t, server.TLS); got != shown {
						t.Fatalf("%s is shown in place of %s", got, shown)
					}
					return strings.Count(server.Stderr(), "showing the earlier certificate") == warnings
				})
			}
			write(second, firstKey)
			expectKept("first", 1)
			write(second, secondKey)
			rig.Eventually(t, "the renewed certificate is shown", func() bool { return nameShownAt(t, server.TLS) == "second" })
			write(slices.Concat(third, first[:100]), thirdKey)
			expectKept("second", 2)
		})
	}
}
