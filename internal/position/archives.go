package position

import (
	"bytes"
	"io"

	"github.com/fieldcast/fieldcast/internal/packed"
)

const (
	// memberBytes is how much of each file in an archive is searched. A photo's metadata lies within it.
	memberBytes = 512 << 10
	// archiveBytes bounds that for all of them together.
	archiveBytes = 32 << 20
)

// checkArchive withholds a ZIP or tar archive, or a document that is one, if a file in it holds a position.
// Cleaning that file would move the others.
func checkArchive(r region) {
	left := archiveBytes
	for name, content := range packed.Members(regionReader{r}, r.size) {
		head, _ := io.ReadAll(io.LimitReader(content, HeadBytes)) // What cannot be unpacked gives no position away.
		if packed.Is(head) || !CanHold(name, head) {
			continue
		}
		start, _ := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(head), content), memberBytes))
		report, _ := Find(name, bytes.NewReader(start), int64(len(start))) // Reading memory does not fail.
		if report.Located() && report.Withheld != tooIntricate {
			r.scan.withhold(inArchive)
		}
		left -= len(start)
		if left <= 0 || r.scan.stopped() {
			return
		}
	}
}

// regionReader lets a library read a region.
type regionReader struct{ region }

func (r regionReader) ReadAt(p []byte, offset int64) (int, error) {
	n := copy(p, r.read(offset, int64(len(p))))
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
