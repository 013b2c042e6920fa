//go:build !linux && !darwin

package uplink

import "net"

// socket can tell nothing of the kernel's side here. The pacer sees a burst that
// TCP had held back in the probes that follow it.
type socket struct{}

func newSocket(net.Conn) socket   { return socket{} }
func (socket) segment() int       { return usualSegment }
func (socket) holdNothingUnsent() {}
func (socket) awaitRoom()         {}
