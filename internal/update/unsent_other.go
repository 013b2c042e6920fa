//go:build !linux && !darwin

package update

import "net"

// limitUnsent has no socket option to set here.
func limitUnsent(*net.TCPConn) {}
