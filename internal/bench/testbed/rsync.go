package testbed

import (
	"context"
	"fmt"
	"os"

	"github.com/fieldcast/fieldcast/internal/bench/lab"
)

// The timeout ends a receiver that has outlived a benchmark that was killed.
const rsyncConfig = `address = ` + lab.ServerIP + `
port = %d
use chroot = no
reverse lookup = no
uid = 0
gid = 0
timeout = 120
log file = /dev/null
[files]
path = %s
read only = no
`

// ServeRsync starts a daemon on the server that writes to the directory "received",
// and returns its address.
func (b *Bed) ServeRsync(ctx context.Context, binary string) (url string, err error) {
	config, address := b.Path("rsyncd.conf"), fmt.Sprint(lab.ServerIP, ":", UploadPort)
	if err := os.MkdirAll(b.Path("received"), 0o700); err != nil {
		return "", err
	}
	if err := os.WriteFile(config, fmt.Appendf(nil, rsyncConfig, UploadPort, b.Path("received")), 0o600); err != nil {
		return "", err
	}
	_, err = b.Serve(ctx, b.Server, address, binary, "--daemon", "--no-detach", "--config", config)
	return "rsync://" + address + "/files/", err
}
