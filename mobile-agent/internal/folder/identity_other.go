//go:build !linux && !darwin && !windows

package folder

import "os"

func identityOf(*os.File) string { return "" }
