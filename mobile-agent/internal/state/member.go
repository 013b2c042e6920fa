package state

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/fieldcast/fieldcast/internal/member"
)

// Member returns the membership in dir, and changes nothing there.
func Member(dir string) (m member.Member, err error) {
	if err = Format.Check(dir); err == nil {
		m, err = member.Load(dir)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, member.ErrNotJoined) {
		err = fmt.Errorf("%s %w: run `mobile-agent join INVITE` first, or check --state", dir, member.ErrNotJoined)
	}
	return m, err
}
