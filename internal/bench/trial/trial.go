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
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"

	"github.com/fieldcast/fieldcast/internal/bench/lab"
	"github.com/fieldcast/fieldcast/internal/bench/testbed"
	"github.com/fieldcast/fieldcast/internal/linkmodel"
	"github.com/fieldcast/fieldcast/internal/rig"
)

// Tools are the paths of the programs.
type Tools struct {
	testbed.Programs
	MediaMTX, Rsync string
}

// Setup is what any trial needs.
type Setup struct {
	Tools
	// Congestion is the kernel's name for TCP's congestion control.
	Congestion string
	Seed       uint64
	// Log is the file that is to keep the log of the agent, or of MediaMTX.
	Log string
}

// bed is where one trial runs.
type bed struct {
	Setup
	*testbed.Bed
	// The log of logged is kept.
	logged *rig.Process
}

// inBed calls run with a new bed, whose link is the prelude, and removes it after.
func inBed(ctx context.Context, setup Setup, prelude linkmodel.Config, run func(*bed) error) error {
	return testbed.With(ctx, lab.Config{Link: prelude, Congestion: setup.Congestion, UploadPort: testbed.UploadPort}, func(shared *testbed.Bed) error {
		b := &bed{Setup: setup, Bed: shared}
		err := run(b)
		if b.logged != nil {
			err = errors.Join(err, os.WriteFile(b.Log, []byte(b.logged.Stdout()+b.logged.Stderr()), 0o644))
		}
		return err
	})
}

// makeFile writes random bytes beside the folder, and syncs them so that the disk
// is quiet during the run.
func (b *bed) makeFile(name string, size int64) error {
	file, err := os.Create(b.Path("new", name))
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, size)
	return errors.Join(err, file.Sync(), file.Close())
}
