package folder

import (
	"bytes"
	"errors"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/fieldcast/fieldcast/internal/position"
	"github.com/fieldcast/fieldcast/internal/preview"
)

// Inspection rises whenever Inspect learns to tell more, so that files are inspected again.
const Inspection = position.Revision

// Flaws are what a publisher should know of a photo or a video. The values are stored.
type Flaws int

const (
	// Located holds a position.
	Located Flaws = 1 << iota
	// Unconvertible can have neither a copy nor a thumbnail.
	Unconvertible
	// Uncleanable may hold a position that cannot be taken out.
	Uncleanable
)

// Traits are what a few small reads tell of a file.
type Traits struct {
	Flaws Flaws
	// Photo says that its content is a photo's, whatever its name.
	Photo bool
	// NoPosition says that it is of a kind that can hold a position, and holds none.
	NoPosition bool
	// Edges is a hash of its first and last bytes.
	Edges int64
	// Head is a hash of its first HeadBytes. Identity is described with Folder.Identity.
	Head     int64
	Identity string
}

// HeadBytes is how much two files must have in common for one to count as the beginning of the other.
const HeadBytes = 64

// edgeBytes is how much of each end of a file its edges take in.
const edgeBytes = 4096

// Inspect reads the file's ends and its metadata.
func (o *Opened) Inspect() (Traits, error) {
	head, edges, err := readEdges(o.file, o.Size)
	if err != nil {
		return Traits{}, err
	}
	traits := Traits{Edges: edges, Head: hashHead(head), Identity: identityOf(o.file)}
	if o.photo != "" {
		traits.NoPosition = true // The agent has made this copy, without metadata.
		return traits, nil
	}
	head = head[:min(len(head), position.HeadBytes)]
	traits.Photo = preview.LooksLikePhoto(head)
	if preview.IsPhoto(o.Name) && !preview.Convertible(o.Name, o.file, o.Size) {
		traits.Flaws |= Unconvertible
	}
	if !position.CanHold(o.Name, head) {
		return traits, nil
	}
	report, err := position.Find(o.Name, o.file, o.Size)
	switch {
	case report.Withheld != "":
		traits.Flaws |= Located | Uncleanable
	case report.Located():
		traits.Flaws |= Located
	default:
		traits.NoPosition = true
	}
	return traits, readError(err)
}

// Head returns Traits.Head of a file, with one read, and its size.
func (f *Folder) Head(name string) (hash, size int64, err error) {
	file, info, err := f.Open(name)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	head := make([]byte, min(info.Size(), HeadBytes))
	_, err = file.ReadAt(head, 0)
	return hashHead(head), info.Size(), readError(err)
}

func hashHead(head []byte) int64 { return int64(xxhash.Sum64(head[:min(len(head), HeadBytes)])) }

// Edges returns Traits.Edges of the first size bytes of a file.
func Edges(file io.ReaderAt, size int64) (int64, error) {
	_, edges, err := readEdges(file, size)
	return edges, err
}

func readEdges(file io.ReaderAt, size int64) (head []byte, edges int64, err error) {
	both := make([]byte, min(size, 2*edgeBytes))
	head = both[:min(size, edgeBytes)]
	tail := both[len(head):]
	if _, err = file.ReadAt(head, 0); err == nil {
		_, err = file.ReadAt(tail, size-int64(len(tail)))
	}
	return head, int64(xxhash.Sum64(both)), readError(err)
}

// readError takes a file that ends early for one that has changed.
func readError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrChanged
	}
	return plain(err)
}

// Overlaps reports whether the file equals another of the folder, or one of the two is the beginning of the other.
func (o *Opened) Overlaps(f *Folder, name string) bool {
	other, info, err := f.Open(name)
	if err != nil {
		return false
	}
	defer other.Close()
	common := min(o.Size, info.Size())
	if common < HeadBytes && o.Size != info.Size() {
		return false
	}
	// Most files differ early, so the blocks begin small.
	for offset, block := int64(0), int64(edgeBytes); offset < common; offset, block = offset+block, min(2*block, 1<<20) {
		ours := make([]byte, min(block, common-offset))
		theirs := make([]byte, len(ours))
		_, err := o.file.ReadAt(ours, offset)
		_, failure := other.ReadAt(theirs, offset)
		if err != nil || failure != nil || !bytes.Equal(ours, theirs) {
			return false
		}
	}
	return true
}
