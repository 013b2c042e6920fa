//go:build !linux

package lab

import (
	"context"
	"errors"
)

// Check says why no lab can be made here.
func Check() error {
	return errors.New("the benchmark makes network namespaces: run it on Linux, as root")
}

// New fails as Check does.
func New(context.Context, Config) (*Lab, error) { return nil, Check() }

// Close does nothing.
func (*Lab) Close() {}
