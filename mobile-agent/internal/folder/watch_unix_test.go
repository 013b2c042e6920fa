//go:build unix

package folder

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestAWatcherThatNeedsADescriptorForEachFileGivesAllUpPastItsLimit(t *testing.T) {
	f := folderOf(t, map[string]string{"few/a": ""})
	w, err := f.Watch()
	must(t, err)
	w.limitEntries(10)
	must(t, w.Add(""))
	must(t, w.Add("few"))
	rescan, ended := make(chan bool, 100), make(chan bool)
	go func() {
		defer close(ended)
		w.Run(t.Context(), func(name string, _ bool) {
			if name == "" && len(rescan) == 0 {
				rescan <- true
			}
		})
	}()
	for i := range 12 {
		write(t, f, fmt.Sprint("few/", i), "")
	}
	<-rescan
	if err := w.Add("few"); err == nil || !strings.Contains(err.Error(), "over 10 files") {
		t.Fatalf("adding a folder of 13 files: %v", err)
	}
	<-ended
	if left := w.notify.WatchList(); len(left) > 0 {
		t.Errorf("still watched: %v", left)
	}
}

func TestTheLimitsOfInotifyAreNamed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("inotify is Linux's")
	}
	for cause, setting := range map[error]string{syscall.ENOSPC: "fs.inotify.max_user_watches", syscall.EMFILE: "fs.inotify.max_user_instances"} {
		if err := explainLimit(cause); !strings.Contains(err.Error(), setting) {
			t.Errorf("%v is explained as %q", cause, err)
		}
	}
}
