//go:build unix

package disk

import (
	"errors"
	"syscall"
)

// IsFull reports whether err says that a disk, or the user's quota on it, has no room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
