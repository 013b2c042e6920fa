//go:build unix

package account

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Own returns the account that this process runs as.
func Own() (ID, error) { return ID(fmt.Sprint(os.Geteuid())), nil }

// OfFile returns the owner of a file.
func OfFile(name string) (ID, error) {
	var info unix.Stat_t
	if err := unix.Stat(name, &info); err != nil {
		return "", err
	}
	return ID(fmt.Sprint(info.Uid)), nil
}
