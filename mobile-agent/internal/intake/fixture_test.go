package intake

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// settle is enough for any one change to be taken in, and less than any poll.
const settle = 2500 * time.Millisecond

// field is a real folder and state, with an intake that runs in virtual time.
type field struct {
	*testing.T
	*Intake
	dir    string
	config Config
	events chan string
	log    bytes.Buffer
	stop   func()
}

func inField(t *testing.T, test func(*field)) {
	synctest.Test(t, func(t *testing.T) {
		f := &field{T: t, dir: t.TempDir(), events: make(chan string, 1000), stop: func() {}}
		f.config = Config{Events: f.events, Spool: t.TempDir(), Log: slog.New(slog.NewTextHandler(&f.log, nil))}
		var err error
		f.config.Folder, err = folder.Open(f.dir, t.TempDir())
		f.must(err)
		f.config.State, err = state.Open(t.TempDir(), 1)
		f.must(err)
		defer f.config.State.Close()
		defer func() { f.stop() }()
		test(f)
	})
}

func (f *field) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// start stops any intake that runs, and lets a new one take in the folder.
func (f *field) start(edits ...func(*Intake)) {
	f.stop()
	for len(f.events) > 0 {
		<-f.events
	}
	in, err := New(f.config)
	f.must(err)
	for _, edit := range edits {
		edit(in)
	}
	ctx, cancel := context.WithCancel(f.Context())
	done := make(chan error)
	go func() { done <- in.Run(ctx) }()
	f.Intake, f.stop = in, func() {
		f.stop = func() {}
		cancel()
		f.must(<-done)
	}
	f.pass(settle)
}

func (f *field) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (f *field) path(name string) string { return filepath.Join(f.dir, name) }

// write dates the file by the virtual clock, since no real time may pass between two writes.
func (f *field) write(name, content string) {
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	f.must(os.WriteFile(f.path(name), []byte(content), 0o644))
	f.must(os.Chtimes(f.path(name), time.Time{}, time.Now()))
	f.events <- name
}

// fill writes n different files into a folder.
func (f *field) fill(dir string, n int) {
	for i := range n {
		f.write(fmt.Sprintf("%s/%d", dir, i), fmt.Sprint(dir, i))
	}
}

func (f *field) remove(name string) {
	f.must(os.RemoveAll(f.path(name)))
	f.events <- name
}

func (f *field) move(from, to string) {
	f.must(os.Rename(f.path(from), f.path(to)))
	f.events <- from
	f.events <- to
}

func (f *field) files() []state.File {
	files, err := f.config.State.Under("")
	f.must(err)
	return files
}

// file returns the zero File for a path that is not published.
func (f *field) file(path protocol.Path) state.File {
	files, err := f.config.State.Under(string(path))
	if f.must(err); len(files) == 0 {
		return state.File{}
	}
	return files[0]
}

func (f *field) wantContent(path protocol.Path, content string) {
	f.Helper()
	if file := f.file(path); file.Digest != sha256.Sum256([]byte(content)) {
		f.Errorf("%s is recorded as %+v, want the %d bytes %.20q", path, file, len(content), content)
	}
}

func (f *field) wantPaths(want ...protocol.Path) {
	f.Helper()
	var got []protocol.Path
	for _, file := range f.files() {
		got = append(got, file.Path)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		f.Errorf("published: %q, want %q", got, want)
	}
}

// wantCounts counts held files as published.
func (f *field) wantCounts(published int, held int64) {
	f.Helper()
	_, _, got, err := f.config.State.Pending()
	if f.must(err); got != held || len(f.files()) != published {
		f.Errorf("%d published and %d held, want %d and %d", len(f.files()), got, published, held)
	}
}

func (f *field) wantWarnings(n int, text string) {
	f.Helper()
	if log := f.log.String(); strings.Count(log, "level=WARN") != n || strings.Count(log, text) < n {
		f.Errorf("want %d warnings of %q, got:\n%s", n, text, log)
	}
}
