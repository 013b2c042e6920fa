package packed

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/fieldcast/fieldcast/internal/rig"
)

// archivesOf returns a folder as each kind of archive.
func archivesOf(t *testing.T, folder fstest.MapFS) map[string][]byte {
	t.Helper()
	var zipped, tarred, gzipped bytes.Buffer
	zipWriter := zip.NewWriter(&zipped)
	tarWriter := tar.NewWriter(&tarred)
	gzipWriter := gzip.NewWriter(&gzipped)
	for _, err := range []error{zipWriter.AddFS(folder), zipWriter.Close(), tarWriter.AddFS(folder), tarWriter.Close()} {
		if err != nil {
			t.Fatal(err)
		}
	}
	_, _ = gzipWriter.Write(tarred.Bytes())
	_ = gzipWriter.Close()
	return map[string][]byte{"zip": zipped.Bytes(), "tar": tarred.Bytes(), "tgz": gzipped.Bytes()}
}

func unpack(archive []byte) map[string]string {
	files := map[string]string{}
	for name, content := range Members(bytes.NewReader(archive), int64(len(archive))) {
		data, _ := io.ReadAll(content)
		files[name] = string(data)
	}
	return files
}

func TestMembersAreTheFilesAndNotTheFolders(t *testing.T) {
	folder := fstest.MapFS{"a.txt": {Data: []byte("one")}, "sub/b.txt": {Data: []byte("two")}, "sub/empty": {}}
	want := map[string]string{"a.txt": "one", "sub/b.txt": "two", "sub/empty": ""}
	for kind, archive := range archivesOf(t, folder) {
		if got := unpack(archive); !Is(archive) || !maps.Equal(got, want) {
			t.Errorf("%s has %q", kind, got)
		}
	}
}

func TestATarArchiveIsReadInEachUsualCompression(t *testing.T) {
	tarred := archivesOf(t, fstest.MapFS{"notes/a.txt": {Data: []byte("one")}})["tar"]
	for _, program := range []string{"bzip2", "xz", "zstd"} {
		t.Run(program, func(t *testing.T) {
			compress := exec.CommandContext(t.Context(), rig.Need(t, program))
			compress.Stdin = bytes.NewReader(tarred)
			archive, err := compress.Output()
			if got := unpack(archive); err != nil || !Is(archive) || got["notes/a.txt"] != "one" {
				t.Errorf("it has %q, %v", got, err)
			}
		})
	}
}

func TestOnlySoManyMembersAreYielded(t *testing.T) {
	folder := fstest.MapFS{}
	for i := range mostMembers + 1 {
		folder[fmt.Sprint(i)] = &fstest.MapFile{}
	}
	for kind, archive := range archivesOf(t, folder) {
		if got := len(unpack(archive)); got != mostMembers {
			t.Errorf("%s has %d members", kind, got)
		}
	}
}

func TestOtherFilesHaveNoMembers(t *testing.T) {
	for _, file := range []string{"", "text", zipMagic, zipMagic + "damaged", "\x1f\x8b\x08", "\x1f\x8b\x08damaged and longer",
		"BZh is text", "\xfd7zXZ\x00damaged", "\x28\xb5\x2f\xfddamaged"} {
		if got := unpack([]byte(file)); len(got) > 0 {
			t.Errorf("%q has %q", file, got)
		}
	}
}
