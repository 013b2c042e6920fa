// Package trial runs one contender once, in a lab of its own.
//
// The scenario's clock starts when uploads begin: when the agent logs its first
// START, or rsync is started. Until then the link has the scenario's delay and
// its rate of the first seconds, and loses nothing.
//
// Delay is from the moment that the publisher is given a frame to the moment that
// the viewer has its last packet. A frame that is never whole is lost.
//
// Goodput is measured in one way for every contender. Its course is that of the
// server's TCP acknowledgements on the upload port, read at the forwarder at each
// linkmodel.Tick: bytes that arrived in order, each once. That curve is then scaled
// to the bytes of the file that are in the server's directory when the run ends.
// So TLS, HTTP and rsync's framing, control messages, and whatever a suspension
// threw away are not goodput; their cost is spread evenly over the run.
package trial

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/bench/lab"
	"github.com/fieldcast/fieldcast/internal/linkmodel"
	"github.com/fieldcast/fieldcast/internal/rig"
)

// uploadPort is where home or rsync takes files.
const uploadPort = 8443

// Tools are the paths of the programs.
type Tools struct{ Home, Neighbor, Agent, MediaMTX, Rsync string }

// Setup is what any trial needs.
type Setup struct {
	Tools
	// Congestion is the kernel's name for TCP's congestion control.
	Congestion string
	Seed       uint64
	// Log is the file that is to keep the log of the agent, or of MediaMTX.
	Log string
}

// bed is a lab and a directory, for one trial.
type bed struct {
	Setup
	*lab.Lab
	dir string
	// servers must run to the end; the log of logged is kept.
	servers []*rig.Process
	logged  *rig.Process
}

// inBed calls run with a new bed, whose link is the prelude, and removes it after.
func inBed(ctx context.Context, setup Setup, prelude linkmodel.Config, run func(*bed) error) (err error) {
	b := &bed{Setup: setup}
	if b.dir, err = os.MkdirTemp("", "fieldcast-trial-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.Lab, err = lab.New(ctx, lab.Config{Link: prelude, Congestion: setup.Congestion, UploadPort: uploadPort}); err != nil {
		return err
	}
	defer b.Close()
	if err = errors.Join(os.Mkdir(b.path("folder"), 0o700), os.Mkdir(b.path("new"), 0o700)); err == nil {
		err = run(b)
	}
	if err == nil {
		err = b.check()
	}
	if b.logged != nil {
		err = errors.Join(err, os.WriteFile(b.Log, []byte(b.logged.Stdout()+b.logged.Stderr()), 0o644))
	}
	return err
}

func (b *bed) path(names ...string) string { return filepath.Join(b.dir, filepath.Join(names...)) }

// serve starts a program that must run to the end and, given an address, waits
// until it listens there.
func (b *bed) serve(ctx context.Context, host *lab.Host, address, binary string, args ...string) (*rig.Process, error) {
	p, err := host.Spawn(binary, args...)
	if err != nil {
		return nil, err
	}
	b.servers = append(b.servers, p)
	if address == "" {
		return p, nil
	}
	return p, b.await(ctx, filepath.Base(binary)+" to listen", func() bool {
		conn, err := host.Dial(ctx, "tcp", address)
		return err == nil && conn.Close() == nil
	})
}

func (b *bed) check() error {
	for _, p := range b.servers {
		if !p.Running() {
			log := p.Stdout() + p.Stderr()
			return fmt.Errorf("%.60s exited with %d: %s", p, p.ExitCode(), log[max(len(log)-300, 0):])
		}
	}
	return nil
}

// await polls until done holds.
func (b *bed) await(ctx context.Context, what string, done func() bool) error {
	for deadline := time.Now().Add(rig.Patience); !done(); backoff.Sleep(ctx, 10*time.Millisecond) {
		if err := cmp.Or(context.Cause(ctx), b.check()); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %s in vain for %s", rig.Patience, what)
		}
	}
	return nil
}

// makeFile writes random bytes beside the folder, and syncs them so that the disk
// is quiet during the run.
func (b *bed) makeFile(name string, size int64) error {
	file, err := os.Create(b.path("new", name))
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, size)
	return errors.Join(err, file.Sync(), file.Close())
}

// sleepUntil returns early, with the cause, if ctx ends.
func sleepUntil(ctx context.Context, t time.Time) error {
	backoff.Sleep(ctx, time.Until(t))
	return context.Cause(ctx)
}
