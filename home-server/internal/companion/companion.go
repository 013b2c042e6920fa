// Package companion runs a neighbor server beside home. It is a process of its own, so that a
// crash in the media path leaves the sites online.
package companion

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/child"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	program = "neighbor-server"
	// Name is the one that it is invited under.
	Name = "local"
)

// Neighbor is the command that starts one.
type Neighbor struct {
	binary string
	flags  []string
}

// Find looks for the program beside this one, and then on PATH.
func Find(flags ...string) (Neighbor, error) {
	self, err := os.Executable()
	if err != nil {
		return Neighbor{}, err
	}
	for _, file := range []string{filepath.Join(filepath.Dir(self), program), program} {
		if binary, err := exec.LookPath(file); err == nil {
			return Neighbor{binary, flags}, nil
		}
	}
	return Neighbor{}, fmt.Errorf("%s is neither in %s nor on PATH: install it there", program, filepath.Dir(self))
}

// Keep runs the neighbor until ctx ends, and calls ready once it has first reached home, at homeURL.
// One that ends after that is started again.
func (n Neighbor) Keep(ctx context.Context, cat *catalog.Catalog, homeURL string, ready func() error) error {
	for {
		ended, err := n.start(ctx, cat, homeURL)
		if err != nil {
			return err
		}
		for running := true; running; {
			var poll <-chan time.Time
			if ready != nil {
				poll = time.After(50 * time.Millisecond)
			}
			select {
			case err = <-ended:
				running = false
			case <-poll:
				if online(cat) {
					if err := ready(); err != nil {
						return err
					}
					ready = nil
				}
			}
		}
		// A terminal's interrupt may reach it before it reaches home.
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
		if ready != nil {
			return fmt.Errorf("the neighbor did not start (%w): its own words are above; its ports follow --neighbor-listen and --rtc-listen", err)
		}
	}
}

// start has it join anew each time, since home's port may have changed.
func (n Neighbor) start(ctx context.Context, cat *catalog.Catalog, homeURL string) (ended <-chan error, err error) {
	invite, err := cat.Invite(Name, protocol.RoleNeighbor, false, []string{homeURL}, 10*time.Minute)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, n.binary, append([]string{"serve"}, n.flags...)...)
	// Home's variables would be taken for the neighbor's flags. The invite is not an argument, which any account could read.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FIELDCAST_") }), "FIELDCAST_JOIN="+invite.String())
	cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = os.Stderr, 5*time.Second, child.DiesWithParent()
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	result := make(chan error, 1)
	go func() { result <- cmd.Run() }()
	return result, nil
}

func online(cat *catalog.Catalog) bool {
	members, _ := cat.Members() // It is asked again.
	return slices.ContainsFunc(members, func(m catalog.Member) bool { return m.Role == protocol.RoleNeighbor && m.Name == Name && m.Online })
}
