package folder

import (
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// LogRate is the most bytes a second by which a file grows that is not being copied.
const LogRate = 64_000

// Opened is a file as it was when it was opened. Close it after use.
type Opened struct {
	File
	file *os.File
}

// Reopen takes a file that is as it was found, or has since grown as a log does. It may be
// another file by now, so nothing that was found of it is kept.
func (f *Folder) Reopen(found File) (*Opened, error) {
	file, info, err := f.Open(found.Name)
	if err != nil {
		return nil, err
	}
	if Stamp(info) != found.Stamp && !grewSlowly(found, info, 0) {
		_ = file.Close()
		return nil, ErrChanged
	}
	found.Size, found.Stamp, found.Changed = info.Size(), Stamp(info), changeTime(info)
	return &Opened{found, file}, nil
}

// A file that was empty or has grown fast was caught in the middle of being written.
func grewSlowly(before File, now fs.FileInfo, during time.Duration) bool {
	growth := float64(now.Size() - before.Size)
	return before.Size > 0 && growth > 0 && growth <= LogRate*(1+during.Seconds())
}

// Close may be called more than once.
func (o *Opened) Close() { _ = o.file.Close() }

// Sum returns the digest of the file and that of as many bytes as its earlier version had,
// and writes it to also. The file may grow meanwhile, as a log does.
func (o *Opened) Sum(ctx context.Context, earlier protocol.Content, also io.Writer) (whole, head protocol.Digest, err error) {
	defer context.AfterFunc(ctx, o.Close)()
	began := time.Now()
	if whole, head, err = o.read(earlier.Size, also); err != nil {
		return whole, head, err
	}
	after, err := o.file.Stat()
	switch {
	case err == nil && Stamp(after) == o.Stamp:
		return whole, head, nil
	case err != nil || !grewSlowly(o.File, after, time.Since(began)):
		return whole, head, ErrChanged
	case head == earlier.Digest:
		return whole, head, nil
	}
	// It may also have been written within, as a database is.
	again, _, err := o.read(0, io.Discard)
	if err == nil && again != whole {
		err = ErrChanged
	}
	return whole, head, err
}

func (o *Opened) read(prefix int64, also io.Writer) (whole, head protocol.Digest, err error) {
	hash, content := sha256.New(), io.NewSectionReader(o.file, 0, o.Size)
	both := io.MultiWriter(hash, also)
	prefix = min(prefix, o.Size)
	if _, err = io.CopyN(both, content, prefix); err == nil {
		hash.Sum(head[:0])
		_, err = io.CopyN(both, content, o.Size-prefix)
		hash.Sum(whole[:0])
	}
	return whole, head, readError(err)
}
