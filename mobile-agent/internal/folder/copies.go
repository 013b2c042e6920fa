package folder

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/protocol"
)

// A photo's copy is published as if it lay beside the photo, and for as long as that does. Its
// bytes are in the state directory, so the folder may be read-only. An empty one records a failure.

// ErrNoCopy marks the copy of a photo that is damaged, or too large.
var ErrNoCopy = errors.New("its photo cannot be converted")

func (f *Folder) copyFile(photo, stamp string) string {
	return filepath.Join(f.copies, fmt.Sprintf("%.16x", sha256.Sum256([]byte(photo+"\x00"+stamp))))
}

// visitCopy tells v of a photo's copy, unless a file has its name.
func (f *Folder) visitCopy(photo File, v Visitor) {
	copied := photo
	copied.Name, copied.photo = photo.Name+preview.CopySuffix, photo.Stamp
	_, absent := os.Lstat(f.join(copied.Name))
	var err error
	if copied.Path, err = protocol.ParsePath(copied.Name); err != nil || absent == nil || !preview.IsPhoto(photo.Name) || !preview.Decodable(photo.Name) {
		return
	}
	switch info, err := os.Stat(f.copyFile(photo.Name, photo.Stamp)); {
	case err != nil:
		copied.Unmade = true
	case info.Size() == 0:
		v.Skip(copied.Name, ErrNoCopy)
		return
	default:
		copied.Size, copied.Stamp = info.Size(), Stamp(info)
	}
	v.File(copied)
}

// Make converts a photo, and returns its copy as a walk would now find it.
func (f *Folder) Make(copied File) (File, error) {
	name := preview.Original(copied.Name)
	photo, info, err := f.Open(name)
	if err != nil {
		return copied, err
	}
	defer photo.Close()
	jpeg, undecodable := preview.Copy(photo, info.Size())
	if info, err = photo.Stat(); err != nil || Stamp(info) != copied.photo {
		return copied, ErrChanged
	}
	if _, unreadable := errors.AsType[*fs.PathError](undecodable); unreadable {
		return copied, plain(undecodable)
	}
	file := f.copyFile(name, copied.photo)
	if err = os.MkdirAll(f.copies, 0o700); err == nil {
		err = disk.Replace(file, jpeg)
	}
	if err == nil {
		info, err = os.Stat(file)
	}
	switch {
	case err != nil:
		return copied, fmt.Errorf("it cannot be written to the state directory: %v", plain(err)) //nolint:errorlint // It must not pass for a missing photo.
	case undecodable != nil:
		return copied, ErrNoCopy
	}
	copied.Size, copied.Stamp, copied.Unmade = info.Size(), Stamp(info), false
	return copied, nil
}

// openCopy fails with fs.ErrNotExist unless name is that of a copy that has been made.
func (f *Folder) openCopy(root *os.Root, name string) (*os.File, error) {
	photo := preview.Original(name)
	info, err := root.Lstat(filepath.FromSlash(photo))
	if err != nil {
		return nil, err
	}
	return os.Open(f.copyFile(photo, Stamp(info)))
}

// SweepCopies removes all but these, which a walk of the whole folder has found.
func (f *Folder) SweepCopies(photos []File) {
	wanted := map[string]bool{}
	for _, photo := range photos {
		wanted[f.copyFile(photo.Name, photo.Stamp)] = true
	}
	entries, _ := os.ReadDir(f.copies) // The next walk tries again.
	for _, entry := range entries {
		if file := filepath.Join(f.copies, entry.Name()); !wanted[file] {
			_ = os.Remove(file)
		}
	}
}
