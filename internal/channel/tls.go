package channel

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/protocol"
)

// ServerTLS shows peers a certificate issued by identity, and everyone else
// another, since browsers accept no Ed25519 certificate. That one comes from
// certFile and keyFile or, if they are empty, is self-signed and kept in dir.
func ServerTLS(identity ed25519.PrivateKey, dir, certFile, keyFile string) (*tls.Config, error) {
	der, err := selfSign(identity)
	if err != nil {
		return nil, err
	}
	forPeers := tls.Certificate{Certificate: [][]byte{der}, PrivateKey: identity}
	if certFile == "" && keyFile == "" {
		certFile = filepath.Join(dir, "self-signed.pem")
		keyFile = certFile
		if _, err := os.Stat(certFile); errors.Is(err, fs.ErrNotExist) {
			if err := writeSelfSigned(certFile); err != nil {
				return nil, err
			}
		}
	}
	forBrowsers, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("cannot load the certificate (%w): give PEM files to --tls-cert and --tls-key", err)
	}
	return &tls.Config{
		NextProtos: []string{"http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if slices.Contains(hello.SupportedProtos, protocol.PeerALPN) {
				return &forPeers, nil
			}
			return &forBrowsers, nil
		},
	}, nil
}

func selfSign(key crypto.Signer) ([]byte, error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Fieldcast"},
		NotBefore: time.Now().Add(-24 * time.Hour),
		NotAfter:  time.Now().AddDate(20, 0, 0),
	}
	return x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
}

func writeSelfSigned(name string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	certificate, err := selfSign(key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return disk.Replace(name, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}

// ErrStranger says that something other than the expected server answered.
var ErrStranger = errors.New("the certificate is neither from the expected server nor valid for its name; " +
	"a captive portal may be in the way, or the server was set up anew")

// clientTLS accepts a certificate that server issued, whatever its dates, or one
// that is valid for host, as a TLS-terminating proxy would show.
func clientTLS(server protocol.Key, host string) *tls.Config {
	return &tls.Config{
		ServerName:         host,
		MinVersion:         tls.VersionTLS12,
		NextProtos:         []string{"http/1.1", protocol.PeerALPN},
		InsecureSkipVerify: true, // VerifyConnection does the checking.
		VerifyConnection: func(state tls.ConnectionState) error {
			leaf := state.PeerCertificates[0]
			if ed25519.Verify(server[:], leaf.RawTBSCertificate, leaf.Signature) {
				return nil
			}
			options := x509.VerifyOptions{DNSName: host, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(certificate)
			}
			if _, err := leaf.Verify(options); err != nil {
				return ErrStranger
			}
			return nil
		},
	}
}
