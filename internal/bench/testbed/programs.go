package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// Programs are the paths of Fieldcast's programs.
type Programs struct {
	Home, Neighbor, Agent string
	dir                   string
}

// Build compiles the programs. Remove them after use.
func Build(ctx context.Context) (p Programs, err error) {
	if p.dir, err = os.MkdirTemp("", "fieldcast-programs-"); err != nil {
		return p, err
	}
	for program, binary := range map[rig.Program]*string{rig.HomeServer: &p.Home, rig.NeighborServer: &p.Neighbor, rig.MobileAgent: &p.Agent} {
		if *binary, err = rig.Build(ctx, program, p.dir); err != nil {
			p.Remove()
			return p, err
		}
	}
	return p, nil
}

// Remove deletes what Build made.
func (p Programs) Remove() { os.RemoveAll(p.dir) }

// Require says how to install a program, if it is not on PATH.
func Require(program, debianPackage string) error {
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%s is not on PATH: install it (on Debian, apt install %s)", program, debianPackage)
	}
	return nil
}

// MakeOut makes the directory for results, with "logs" in it. Given no name, it
// makes a temporary one.
func MakeOut(name string) (dir string, err error) {
	if dir = name; dir == "" {
		if dir, err = os.MkdirTemp("", "fieldcast-bench-"); err != nil {
			return "", err
		}
	}
	return dir, os.MkdirAll(filepath.Join(dir, "logs"), 0o755)
}
