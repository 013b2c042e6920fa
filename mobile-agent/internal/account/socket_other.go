//go:build !linux && !darwin && !windows

package account

import "errors"

func socketOwner(ends) (ID, error) { return "", errors.ErrUnsupported }
