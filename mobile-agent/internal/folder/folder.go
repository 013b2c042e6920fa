// Package folder reads the published folder: which of its files may be published,
// what they hold, and when they change.
package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/protocol"
)

// ErrChanged says that a file is no longer as it was found.
var ErrChanged = errors.New("it has changed")

// Folder is a directory. It is looked up anew each time, since a drive may be
// unplugged and mounted again. Names within it are relative and slash-separated.
type Folder struct {
	// Dir is absolute.
	Dir string
	// state holds the agent's key, and is never published.
	state fs.FileInfo
	// copies is the directory of the photos' copies.
	copies string
	// otherRules, unless empty, is the file that --rules has named.
	otherRules string
}

// Open checks that dir can be published by the agent whose state is in stateDir.
func Open(dir, stateDir string) (*Folder, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{Dir: abs, copies: filepath.Join(stateDir, "copies")}
	f.state, _ = os.Stat(stateDir) // Without one, there is nothing to leave out.
	info, err := os.Stat(abs)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the folder %s does not exist: check its name, or create it", dir)
	case err != nil:
		return nil, fmt.Errorf("cannot read the folder %s (%w): check its name and permissions", dir, plain(err))
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a folder: give the folder that holds it", dir)
	case os.SameFile(info, f.state):
		return nil, fmt.Errorf("%s is the state directory, which holds the agent's key: publish another folder", dir)
	}
	return f, nil
}

// plain strips the operation and the path, which the caller has worded itself.
func plain(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// Open opens a regular file. No link leads it out of the folder, and no FIFO blocks it.
func (f *Folder) Open(name string) (*os.File, fs.FileInfo, error) {
	root, err := os.OpenRoot(f.Dir)
	if err != nil {
		return nil, nil, plain(err)
	}
	defer root.Close()
	file, err := root.OpenFile(filepath.FromSlash(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) && preview.Original(name) != name {
		file, err = f.openCopy(root, name)
	}
	if err != nil {
		return nil, nil, plain(err)
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, nil, ErrChanged
	}
	return file, info, nil
}

// Stamp differs between two states of a file. It takes in the time of the last
// change to the inode, where there is one, which no tool can set back.
func Stamp(info fs.FileInfo) string {
	return fmt.Sprintf("%x-%x-%x", info.Size(), info.ModTime().UnixNano(), changeTime(info).UnixNano())
}

// HasStamp reports whether a file is still as it was found.
func (f *Folder) HasStamp(name, stamp string) bool {
	info, err := os.Lstat(f.join(name))
	return err == nil && Stamp(info) == stamp
}

// Within returns the path that a user means, who has typed it relative to the folder at
// dir, or to the working directory, or in full. It is empty for the folder itself.
func Within(dir, typed string) (protocol.Path, error) {
	typed = strings.ReplaceAll(typed, `\`, "/")
	if _, absent := os.Lstat(filepath.Join(dir, typed)); absent != nil && dir != "" {
		if full, err := filepath.Abs(typed); err == nil && strings.HasPrefix(full+string(filepath.Separator), dir+string(filepath.Separator)) {
			typed = full
		}
	}
	if relative, err := filepath.Rel(dir, typed); err == nil && filepath.IsAbs(typed) && (filepath.IsLocal(relative) || relative == ".") {
		typed = relative
	}
	if typed = filepath.ToSlash(filepath.Clean(typed)); typed == "." {
		return "", nil
	}
	return protocol.ParsePath(typed)
}
