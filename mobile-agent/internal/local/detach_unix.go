//go:build unix

package local

import "syscall"

// detached keeps a terminal's Ctrl-C, which is meant for one command, from the agent.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
