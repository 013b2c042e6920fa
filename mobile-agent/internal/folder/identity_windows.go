package folder

import (
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

func identityOf(file *os.File) string { return identityOfHandle(windows.Handle(file.Fd())) }

func identityOfHandle(handle windows.Handle) string {
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x", info.FileIndexHigh, info.FileIndexLow, info.CreationTime.Nanoseconds())
}
