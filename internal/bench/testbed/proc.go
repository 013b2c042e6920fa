package testbed

import (
	"fmt"
	"os"
	"strings"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// PeakMemory is the most that a running program has had resident: Linux's VmHWM.
func PeakMemory(p *rig.Process) (size int64, err error) {
	value, err := ProcStatus(p.Pid(), "VmHWM")
	if err == nil {
		_, err = fmt.Sscanf(value, "%d kB", &size)
	}
	return size * 1024, err
}

// ProcStatus returns a field of what Linux says about a process.
func ProcStatus(pid int, field string) (string, error) {
	name := fmt.Sprintf("/proc/%d/status", pid)
	text, err := os.ReadFile(name)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(line, field+":"); ok {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", name, field)
}
