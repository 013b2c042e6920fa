package packed

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"testing"
	"testing/fstest"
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
	for _, file := range []string{"", "text", zipMagic, zipMagic + "damaged", gzipMagic, gzipMagic + "damaged and longer"} {
		if got := unpack([]byte(file)); len(got) > 0 {
			t.Errorf("%q has %q", file, got)
		}
	}
}
