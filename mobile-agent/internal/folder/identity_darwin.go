package folder

import (
	"fmt"
	"os"
	"syscall"
)

func identityOf(file *os.File) string {
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%x-%x-%x", stat.Ino, stat.Birthtimespec.Sec, stat.Birthtimespec.Nsec)
}
