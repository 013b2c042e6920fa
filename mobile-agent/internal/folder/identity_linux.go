package folder

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func identityOf(file *os.File) string {
	const wanted = unix.STATX_INO | unix.STATX_BTIME
	var info unix.Statx_t
	if err := unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, wanted, &info); err != nil || info.Mask&wanted != wanted {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x", info.Ino, info.Btime.Sec, info.Btime.Nsec)
}
