package local

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached keeps a console's Ctrl-C, which is meant for one command, from the agent.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.DETACHED_PROCESS}
}
