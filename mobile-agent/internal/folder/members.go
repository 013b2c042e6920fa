package folder

import (
	"crypto/sha256"
	"io"
	"iter"
	"strings"

	"github.com/fieldcast/fieldcast/internal/packed"
	"github.com/fieldcast/fieldcast/protocol"
)

// mostDigested bounds the bytes of an archive's files that are read for their digests.
const mostDigested = 128 << 20

// Member is a file in an archive.
type Member struct {
	Name string
	// Digest is zero if the file has not been read whole.
	Digest protocol.Digest
}

// Members yields the files in an archive, and nothing for any other file.
func (o *Opened) Members() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		left := int64(mostDigested)
		for name, content := range packed.Members(o.file, o.Size) {
			member := Member{Name: strings.ReplaceAll(name, `\`, "/")}
			if content.Size > 0 && content.Size <= left {
				left -= content.Size
				hash := sha256.New()
				if _, err := io.CopyN(hash, content, content.Size); err == nil {
					member.Digest = protocol.Digest(hash.Sum(nil))
				}
			}
			if !yield(member) {
				return
			}
		}
	}
}
