package folder

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"
)

func TestAMovedFolderReportsUnderItsNewName(t *testing.T) {
	f := folderOf(t, map[string]string{"old/inner/a": ""})
	w, err := f.Watch()
	must(t, err)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	names := make(chan string, 100)
	running.Go(func() { w.Run(ctx, func(name string, _ bool) { names <- name }) })
	await := func(want string) {
		t.Helper()
		for {
			select {
			case name := <-names:
				if name == want {
					return
				}
			case <-ctx.Done():
				t.Fatalf("no notice of %s", want)
			}
		}
	}
	for _, name := range []string{"", "old", "old/inner"} {
		must(t, w.Add(name))
	}
	must(t, os.Rename(f.join("old"), f.join("new")))
	await("new")
	must(t, w.Add("new"))
	must(t, w.Add("new/inner"))
	write(t, f, "new/inner/b", "")
	await("new/inner/b")
}
