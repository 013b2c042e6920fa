package folder

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const (
	// sketchedBytes is how much of a file its sketch takes in.
	sketchedBytes = 4 << 20
	// Lines under leastLineBytes say too little about their file.
	leastLineBytes = 8
)

// markup are the extensions of files that generators fill mostly with the same lines.
var markup = []string{".html", ".htm", ".xml", ".svg", ".css", ".js", ".mjs", ".map"}

// IsMarkup reports whether two unrelated files with this kind of name may well have the same name and most of their lines.
func IsMarkup(name string) bool { return slices.Contains(markup, strings.ToLower(path.Ext(name))) }

// Sketch returns the lowest hashes of a text's distinct lines, up to so many. They are a random sample
// of its lines that an edit hardly changes, so two files that share most of their sketches share most of their lines.
func (o *Opened) Sketch(hashes int) (sketch []int64, err error) {
	if IsMarkup(o.Name) {
		return nil, nil
	}
	size := min(o.Size, sketchedBytes)
	lines := bufio.NewReaderSize(io.NewSectionReader(o.file, 0, size), int(min(size+1, 64<<10)))
	// Files of one binary format share what would pass for lines, such as a JPEG's tables.
	head, _ := lines.Peek(512) // The loop meets any error again.
	if !strings.HasPrefix(http.DetectContentType(head), "text/") {
		return nil, nil
	}
	for err == nil || errors.Is(err, bufio.ErrBufferFull) {
		var line []byte
		line, err = lines.ReadSlice('\n')
		line = bytes.TrimSpace(line)
		if len(line) < leastLineBytes {
			continue
		}
		hash := int64(xxhash.Sum64(line))
		if at, known := slices.BinarySearch(sketch, hash); !known && at < hashes {
			sketch = slices.Insert(sketch[:min(len(sketch), hashes-1)], at, hash)
		}
	}
	if errors.Is(err, io.EOF) {
		return sketch, nil
	}
	return nil, plain(err)
}
