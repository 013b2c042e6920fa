//go:build unix

package source

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// newTap makes a pair of sockets, of which ffmpeg inherits one. They have no address that another
// process could send to, and ffmpeg fails, and so ends, if this process is killed.
func newTap() (*tap, error) {
	pair, err := socketPair()
	if err != nil {
		return nil, fmt.Errorf("cannot make a socket for ffmpeg: %w", err)
	}
	_ = syscall.SetsockoptInt(pair[0], syscall.SOL_SOCKET, syscall.SO_RCVBUF, tapBuffer) // A smaller buffer also works.
	ours, theirs := os.NewFile(uintptr(pair[0]), "tap"), os.NewFile(uintptr(pair[1]), "tap")
	defer ours.Close()
	from, err := net.FileConn(ours)
	if err != nil {
		_ = theirs.Close()
		return nil, err
	}
	destination := func(command *exec.Cmd) []string {
		const firstExtraFile = 3
		address := fmt.Sprint("pipe:", firstExtraFile+len(command.ExtraFiles))
		command.ExtraFiles = append(command.ExtraFiles, theirs)
		return []string{address}
	}
	return &tap{from: from, to: theirs, destination: destination, genuine: func(uint32) bool { return true }}, nil
}

// socketPair returns datagram sockets that no other child process inherits.
func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	return pair, err
}
