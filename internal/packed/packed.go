// Package packed looks at the files within a ZIP or tar archive, with bounded time and memory.
package packed

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"iter"
)

const (
	// mostMembers bounds the files that are looked at, mostUnpacked the bytes that are unpacked to
	// reach those of a compressed tar archive, and mostDirectory the list of a ZIP archive's files.
	mostMembers   = 5000
	mostUnpacked  = 256 << 20
	mostDirectory = 8 << 20
	// tarMagic stands at tarMagicAt in a tar archive.
	tarMagic, tarMagicAt = "ustar", 257
	zipMagic             = "PK\x03\x04"
)

// Is reports whether a file that begins with head may be an archive. It needs 512 bytes, if the file has as many.
func Is(head []byte) bool {
	return bytes.HasPrefix(head, []byte(zipMagic)) || isTar(head) || compressionOf(head) != nil
}

func isTar(head []byte) bool {
	return len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte(tarMagic))
}

// Content is that of one file in an archive.
type Content struct {
	io.Reader
	// Size is what the archive claims.
	Size int64
	// Stored reads the file at any offset. It is nil if the file is compressed.
	Stored *io.SectionReader
}

// Members yields the name and the content of each file, as far as the archive can be read within the
// bounds. A content can be read until the next is yielded. It yields nothing for any other kind of file.
func Members(file io.ReaderAt, size int64) iter.Seq2[string, Content] {
	return func(yield func(string, Content) bool) {
		whole := io.NewSectionReader(file, 0, size)
		head := make([]byte, 512)
		n, _ := whole.ReadAt(head, 0) // What cannot be read is no archive.
		head = head[:n]
		wrapping := compressionOf(head)
		switch {
		case bytes.HasPrefix(head, []byte(zipMagic)):
			zipMembers(whole, yield)
		case isTar(head):
			tarMembers(whole, yield)
		case wrapping != nil:
			wrapping.members(whole, yield)
		}
	}
}

func tarMembers(archive io.Reader, yield func(string, Content) bool) {
	members := tar.NewReader(archive)
	for range mostMembers {
		header, err := members.Next()
		if err != nil {
			return
		}
		content := Content{Reader: members, Size: header.Size}
		if whole, ok := archive.(*io.SectionReader); ok {
			at, _ := whole.Seek(0, io.SeekCurrent) // Asking for the offset does not fail.
			content.Stored = section(whole, at, header.Size)
		}
		if header.Typeflag == tar.TypeReg && !yield(header.Name, content) {
			return
		}
	}
}

func zipMembers(whole *io.SectionReader, yield func(string, Content) bool) {
	source := &metered{ReaderAt: whole, left: mostDirectory}
	archive, err := zip.NewReader(source, whole.Size())
	if err != nil {
		return
	}
	source.left = mostUnpacked
	for _, member := range archive.File[:min(len(archive.File), mostMembers)] {
		if member.FileInfo().IsDir() {
			continue
		}
		lazy := &lazyMember{File: member}
		content := Content{Reader: lazy, Size: int64(member.UncompressedSize64)}
		if member.Method == zip.Store {
			if at, err := member.DataOffset(); err == nil {
				content.Stored = section(whole, at, content.Size)
			}
		}
		more := yield(member.Name, content)
		lazy.close()
		if !more {
			return
		}
	}
}

// section returns as much of a file as the archive has.
func section(whole *io.SectionReader, at, size int64) *io.SectionReader {
	return io.NewSectionReader(whole, at, max(min(size, whole.Size()-at), 0))
}

// metered fails once more than so many bytes have been asked of it.
type metered struct {
	io.ReaderAt
	left int64
}

func (m *metered) ReadAt(p []byte, offset int64) (int, error) {
	m.left -= int64(len(p))
	if m.left < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return m.ReaderAt.ReadAt(p, offset)
}

// lazyMember is opened only if it is read.
type lazyMember struct {
	*zip.File
	opened io.ReadCloser
}

func (m *lazyMember) Read(p []byte) (n int, err error) {
	if m.opened == nil {
		if m.opened, err = m.Open(); err != nil {
			return 0, err
		}
	}
	return m.opened.Read(p)
}

func (m *lazyMember) close() {
	if m.opened != nil {
		_ = m.opened.Close() // It was only read.
	}
}
