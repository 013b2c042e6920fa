package position

import (
	"bytes"
	"io"

	"github.com/fieldcast/fieldcast/internal/packed"
)

const (
	// memberBytes is how much is searched of the start of a file in an archive. A JPEG's metadata lies within it.
	memberBytes = 512 << 10
	// tailBytes is how much is searched of the end of a compressed file, where a video may have its description.
	tailBytes = 4 << 20
	// archiveWork bounds the work on all files together, and archiveSkips the bytes that are unpacked to reach their ends.
	archiveWork, archiveSkips = 512 << 20, 192 << 20
)

// checkArchive withholds a ZIP or tar archive, or a document that is one, if a file in it holds a position.
// Cleaning that file would move the others.
func checkArchive(r region) {
	workLeft := int64(archiveWork)
	skipsLeft := int64(archiveSkips)
	for name, content := range packed.Members(regionReader{r}, r.size) {
		head := readUpTo(content, HeadBytes)
		if packed.Is(head) || !CanHold(name, head) {
			continue
		}
		// A JPEG would be read through, which leaves no time for the others.
		onlyStart := bytes.HasPrefix(head, []byte(jpegMagic))
		source := content.Stored
		if source == nil || onlyStart {
			part := excerpt{start: append(head, readUpTo(content, memberBytes-HeadBytes)...)}
			if !onlyStart && len(part.start) == memberBytes && content.Size <= skipsLeft {
				skipsLeft -= max(content.Size, 0)
				part.readTail(content)
			}
			workLeft -= int64(len(part.start))
			source = io.NewSectionReader(part, 0, part.size())
		}
		member := newScan(source.Size())
		allowance := min(member.workLeft, workLeft)
		member.workLeft = allowance
		report, _ := member.find(name, source, source.Size()) // A file that is cut short gives no position away.
		if report.Located() && report.Withheld != tooIntricate {
			r.scan.withhold(inArchive)
		}
		workLeft -= allowance - member.workLeft
		if workLeft <= 0 || r.scan.stopped() {
			return
		}
	}
}

// readUpTo returns as much as can be unpacked, which is all that a reader gets.
func readUpTo(content io.Reader, most int64) []byte {
	data, _ := io.ReadAll(io.LimitReader(content, most))
	return data
}

// excerpt is a file of which only the ends are known. The gap between them reads as zeros.
type excerpt struct {
	start, tail []byte
	gap         int64
}

// readTail reads on from the end of the start.
func (e *excerpt) readTail(content packed.Content) {
	e.gap, _ = io.CopyN(io.Discard, content, content.Size-memberBytes-tailBytes) // After an error, the tail is empty.
	e.tail = readUpTo(content, tailBytes)
}

func (e excerpt) size() int64 { return int64(len(e.start)+len(e.tail)) + e.gap }

// ReadAt needs a range within the file.
func (e excerpt) ReadAt(p []byte, offset int64) (int, error) {
	clear(p)
	if offset < int64(len(e.start)) {
		copy(p, e.start[offset:])
	}
	tailAt := int64(len(e.start)) + e.gap
	if offset+int64(len(p)) > tailAt {
		copy(p[max(tailAt-offset, 0):], e.tail[max(offset-tailAt, 0):])
	}
	return len(p), nil
}

// regionReader lets a library read a region. That does not count as the scan's work, so the caller has to bound it.
type regionReader struct{ region }

func (r regionReader) ReadAt(p []byte, offset int64) (int, error) {
	n := 0
	if part := r.sub(offset, int64(len(p))); part.size > 0 && !r.scan.stopped() {
		n = copy(p, r.store.read(part.start, part.size))
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
