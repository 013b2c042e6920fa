// Package cleaning works out the form in which readers get a file, at home and on the local network alike.
package cleaning

import (
	"crypto/sha256"
	"io"

	"github.com/fieldcast/fieldcast/internal/position"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// A cleaned file above mostHashedBytes gets no digest, since its first reader would have to wait for that.
	mostHashedBytes = 256 << 20
	// patchBytes is about what a patch takes beside its data.
	patchBytes = 48
)

// Plan says how a file is cleaned. The zero value leaves it as it is.
type Plan struct {
	position.Report
	// Cleaned is the digest of the patched file. It is zero if there are no patches, or the file is too large.
	Cleaned protocol.Digest `json:",omitzero"`
}

// MayNeed reports whether a file is of a kind for which Make has to be called. It reads only the file's head.
func MayNeed(name string, source io.ReaderAt, size int64) (bool, error) {
	head := make([]byte, min(position.HeadBytes, size))
	if _, err := io.ReadFull(io.NewSectionReader(source, 0, size), head); err != nil {
		return false, err
	}
	return position.CanHold(name, head), nil
}

// Make reads a file's metadata and, if that holds a position, the whole file. It fails only if source does.
func Make(name string, source io.ReaderAt, size int64) (Plan, error) {
	report, err := position.Find(name, source, size)
	plan := Plan{Report: report}
	if err != nil || plan.Withheld != "" || !plan.Located() || size > mostHashedBytes {
		return plan, err
	}
	hash := sha256.New()
	if _, err := io.CopyN(hash, plan.Open(source, size), size); err != nil {
		return Plan{}, err
	}
	plan.Cleaned = protocol.Digest(hash.Sum(nil))
	return plan, nil
}

// Digest takes the digest of the original, and returns that of what readers get, or zero if that is not known.
// The original's must not reach them: with it and the cleaned bytes, the position could be found by trying.
func (p Plan) Digest(original protocol.Digest) protocol.Digest {
	if p.Located() {
		return p.Cleaned
	}
	return original
}

// Bytes is about the memory that the plan takes.
func (p Plan) Bytes() (bytes int) {
	for _, patch := range p.Patches {
		bytes += patchBytes + len(patch.Data)
	}
	return bytes
}

// Open returns the cleaned form of an original.
func (p Plan) Open(original io.ReaderAt, size int64) *io.SectionReader {
	return io.NewSectionReader(patched{original, p.Report}, 0, size)
}

type patched struct {
	original io.ReaderAt
	report   position.Report
}

func (p patched) ReadAt(data []byte, offset int64) (int, error) {
	n, err := p.original.ReadAt(data, offset)
	p.report.Apply(data[:n], offset)
	return n, err
}
