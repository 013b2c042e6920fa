package packed

import (
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/therootcompany/xz"
)

const (
	// mostWindow bounds what a decompressor remembers. It is what xz uses unless it is told otherwise.
	mostWindow = 8 << 20
	// mostSlowlyUnpacked stands for mostUnpacked where unpacking is about ten times slower.
	mostSlowlyUnpacked = 32 << 20
)

// compression is one in which a tar archive may be wrapped.
type compression struct {
	magic string
	// most bounds the bytes that are unpacked.
	most int64
	open func(io.Reader) (io.Reader, error)
}

var compressions = []*compression{
	{"\x1f\x8b\x08", mostUnpacked, func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
	{"\x28\xb5\x2f\xfd", mostUnpacked, func(r io.Reader) (io.Reader, error) {
		// Without concurrency the decoder starts no goroutine, and so need not be closed.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(mostWindow))
	}},
	{"BZh", mostSlowlyUnpacked, func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
	{"\xfd7zXZ\x00", mostSlowlyUnpacked, func(r io.Reader) (io.Reader, error) { return xz.NewReader(r, mostWindow) }},
}

// compressionOf returns that of a file which begins with head, or nil.
func compressionOf(head []byte) *compression {
	for _, c := range compressions {
		if bytes.HasPrefix(head, []byte(c.magic)) {
			return c
		}
	}
	return nil
}

func (c *compression) members(whole io.Reader, yield func(string, Content) bool) {
	if unpacked, err := c.open(whole); err == nil {
		tarMembers(io.LimitReader(unpacked, c.most), yield)
	}
}
