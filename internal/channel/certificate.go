package channel

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// rereadEvery spaces the looks at a certificate's files.
const rereadEvery = time.Second

// FollowRenewals has a config from ServerTLS show browsers what certFile and keyFile hold at the
// time of their handshake. While the two are not a whole pair, it goes on with the last that was.
func FollowRenewals(config *tls.Config, certFile, keyFile string, log *slog.Logger) {
	if certFile == "" {
		return
	}
	files := &certificateFiles{certFile: certFile, keyFile: keyFile, log: log}
	// ServerTLS has just loaded them. If they have changed since, the first handshake tells of it.
	_, _ = files.reload()
	atStart := config.GetCertificate
	config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if slices.Contains(hello.SupportedProtos, protocol.PeerALPN) {
			return atStart(hello)
		}
		if latest := files.latest(); latest != nil {
			return latest, nil
		}
		return atStart(hello)
	}
}

type certificateFiles struct {
	certFile, keyFile string
	log               *slog.Logger

	mu sync.Mutex
	// certificate is the last whole pair, and text what its files held.
	certificate *tls.Certificate
	text        []byte
	// read is when the files were last read, and failing says that they were no whole pair then.
	read    time.Time
	failing bool
}

func (f *certificateFiles) latest() *tls.Certificate {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.read) < rereadEvery {
		return f.certificate
	}
	f.read = time.Now()
	renewed, err := f.reload()
	if renewed {
		f.log.Info("loaded a renewed certificate", "file", f.certFile)
	}
	if err != nil && !f.failing {
		f.log.Warn("cannot load --tls-cert and --tls-key again; showing the earlier certificate", "file", f.certFile, "error", err)
	}
	f.failing = err != nil
	return f.certificate
}

func (f *certificateFiles) reload() (renewed bool, err error) {
	chain, err := os.ReadFile(f.certFile)
	if err != nil {
		return false, err
	}
	key, err := os.ReadFile(f.keyFile)
	if err != nil {
		return false, err
	}
	text := slices.Concat(chain, key)
	if bytes.Equal(text, f.text) {
		return false, nil
	}
	if endsMidway(chain) {
		return false, errors.New("the file ends within a certificate")
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return false, err
	}
	f.certificate = &certificate
	f.text = text
	return true, nil
}

// endsMidway reports whether PEM text ends within a block. crypto/tls would take the blocks
// before that one for the whole chain.
func endsMidway(text []byte) bool {
	for {
		block, rest := pem.Decode(text)
		if block == nil {
			return bytes.Contains(rest, []byte("-----"))
		}
		text = rest
	}
}
