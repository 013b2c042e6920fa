package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
)

const (
	// servicePatience is how long a new service may take to publish its folder.
	servicePatience = 30 * time.Second
	// serviceTrial is how long it must then go on. A folder that cannot be read shows at once.
	serviceTrial = 3 * time.Second
)

// serviceCheck finds out whether a service that has just been started works. A service manager
// reports only that it has tried, and macOS denies a service what it allows a terminal.
type serviceCheck struct {
	platform, stateDir string
	status             func(context.Context) (status.Status, error)
}

// run returns nil once the service has been publishing for a moment, or else what to do.
func (c serviceCheck) run(ctx context.Context) error {
	ctx, release := context.WithTimeout(ctx, servicePatience)
	defer release()
	for since := time.Now(); ctx.Err() == nil; backoff.Sleep(ctx, 200*time.Millisecond) {
		s, err := c.status(ctx)
		if err != nil || !s.Running || s.Folder == "" {
			since = time.Now()
			continue
		}
		if denial := denied(s); denial != "" {
			return fmt.Errorf("the service is installed, but %s. %s", denial, c.grant())
		}
		if time.Since(since) >= serviceTrial {
			return c.checkLog()
		}
	}
	return fmt.Errorf("the service is installed, but does not run: %s says why. %s", c.log(), c.grant())
}

// denied says what the agent is not allowed to read, or is "".
func denied(s status.Status) string {
	if strings.Contains(s.Problem, "cannot read") {
		return s.Problem
	}
	for _, skipped := range s.Skipped {
		// This is how macOS refuses Documents, Desktop and the like.
		if strings.Contains(skipped.Cause, "operation not permitted") {
			return fmt.Sprintf("cannot read %s (%s)", skipped.Path, skipped.Cause)
		}
	}
	return ""
}

// checkLog fails if launchd has not made the log, into which the agent writes as it starts.
func (c serviceCheck) checkLog() error {
	if c.platform != launchd {
		return nil
	}
	if _, err := os.Stat(c.log()); err != nil {
		return fmt.Errorf("the service runs, but has no log (%w): let its user write in %s", err, c.stateDir)
	}
	return nil
}

// log says where the service's log is.
func (c serviceCheck) log() string {
	switch c.platform {
	case systemd:
		return "journalctl -u " + serviceName
	case launchd:
		return filepath.Join(c.stateDir, serviceName+".err.log")
	case "windows-service":
		return "the Event Viewer"
	}
	return "/var/log/" + serviceName + ".err"
}

// grant says what to allow the service.
func (c serviceCheck) grant() string {
	const retries = "It keeps trying; `mobile-agent status` says how it does"
	if c.platform != launchd {
		return "Its user must be able to run this program, read the folder and write in " + c.stateDir + ". " + retries
	}
	program, _ := os.Executable() // The installation has needed it too.
	return "macOS keeps services out of Documents, Desktop, Downloads and external disks: add " + program +
		" under System Settings > Privacy & Security > Full Disk Access, or use a folder elsewhere. Then run: sudo launchctl kickstart -k system/" + serviceName
}
