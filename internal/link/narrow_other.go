//go:build !linux

package link

import "syscall"

// narrow leaves the system's own socket buffers in place.
func narrow(_, _ string, _ syscall.RawConn) error { return nil }
