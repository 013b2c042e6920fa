// Package testbed gives a trial a lab, a directory, and programs that are watched
// while it runs.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fieldcast/fieldcast/internal/bench/lab"
	"github.com/fieldcast/fieldcast/internal/rig"
)

// UploadPort is where a server takes files.
const UploadPort = 8443

// Bed is a lab and a directory, for one trial. The directory begins with "folder",
// which is to be published, and "new", where files wait to be moved there.
type Bed struct {
	*lab.Lab
	dir string
	// servers must run to the end.
	servers []*rig.Process
}

// With calls run with a new bed, and removes it after.
func With(ctx context.Context, config lab.Config, run func(*Bed) error) (err error) {
	b := &Bed{}
	if b.dir, err = os.MkdirTemp("", "fieldcast-trial-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.Lab, err = lab.New(ctx, config); err != nil {
		return err
	}
	defer b.Close()
	if err = errors.Join(os.Mkdir(b.Path("folder"), 0o700), os.Mkdir(b.Path("new"), 0o700)); err == nil {
		err = run(b)
	}
	if err == nil {
		err = b.check()
	}
	return err
}

// Path names something in the bed's directory.
func (b *Bed) Path(names ...string) string { return filepath.Join(b.dir, filepath.Join(names...)) }

// Serve starts a program that must run to the end and, given an address, waits
// until it listens there.
func (b *Bed) Serve(ctx context.Context, host *lab.Host, address, binary string, args ...string) (*rig.Process, error) {
	p, err := host.Spawn(binary, args...)
	if err != nil {
		return nil, err
	}
	b.servers = append(b.servers, p)
	if address == "" {
		return p, nil
	}
	return p, b.Await(ctx, filepath.Base(binary)+" to listen", func() bool {
		conn, err := host.Dial(ctx, "tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// Dismiss stops, in good order, a program that Serve started.
func (b *Bed) Dismiss(p *rig.Process) error {
	b.servers = slices.DeleteFunc(b.servers, func(server *rig.Process) bool { return server == p })
	if p.Stop() != 0 {
		return exited(p)
	}
	return nil
}

func (b *Bed) check() error {
	for _, p := range b.servers {
		if !p.Running() {
			return exited(p)
		}
	}
	return nil
}

func exited(p *rig.Process) error {
	log := p.Stdout() + p.Stderr()
	return fmt.Errorf("%.60s exited with %d: %s", p, p.ExitCode(), log[max(len(log)-300, 0):])
}
