package e2e

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestReplacedContentIsFreedButNotFromUnderAReader(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		const size = 10_000_000 // Several pieces, and more than a connection buffers.
		first, second := noise("first", size), noise("second", size)
		expectUse := func(least, most int64) {
			f.t.Helper()
			if use := diskUse(filepath.Join(f.data, "pieces", "camp")); use < least || use > most {
				f.t.Fatalf("home holds %d bytes, want %d to %d", use, least, most)
			}
		}
		f.write("keep", []byte("keep"))
		f.write("film", first)
		f.await(10*time.Second, "film", first)
		slow := must(f.reader.Get(f.site + "film"))
		defer slow.Body.Close()
		f.write("film", second)
		f.await(10*time.Second, "film", second)
		time.Sleep(50 * time.Second)
		expectUse(2*size, 3*size)
		if got, err := io.ReadAll(slow.Body); !bytes.Equal(got, first) {
			f.t.Fatalf("the slow reader got %d bytes: %v", len(got), err)
		}
		time.Sleep(time.Minute)
		expectUse(size, size+100)

		// An edit shares pieces with the version that it replaces.
		edited := slices.Concat(second[:size/2], []byte("edit"), second[size/2:])
		f.write("film", edited)
		f.expect(time.Minute, "film", edited, "current")
		expectUse(size, size*3/2)

		f.erase("film")
		f.expect(time.Minute, "keep", []byte("keep"), "current")
		expectUse(1, 100)
	})
}
