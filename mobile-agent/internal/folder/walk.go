package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// ErrNotFile marks links, FIFOs and devices, which are never published.
var ErrNotFile = errors.New("it is a link or a special file")

// HidesAFile reports whether what was skipped for a cause may be a file that should be published.
func HidesAFile(cause error) bool {
	return !errors.Is(cause, ErrNotFile) && !errors.Is(cause, ErrNoCopy)
}

// litter matches what editors, browsers and file managers leave in a folder.
var litter = regexp.MustCompile(`(?i)^(thumbs\.db|ehthumbs\.db|desktop\.ini|\$recycle\.bin|system volume information|lost\+found|` +
	`~\$.*|#.*#|.*~|.*\.(swp|swo|swx|tmp|part|crdownload)|.*___jb_(tmp|old)___)$`)

// File is a file that may be published.
type File struct {
	Name  string
	Path  protocol.Path
	Size  int64
	Stamp string
	// Changed is when the file system says that it last changed.
	Changed time.Time
	// Unmade says that it is a photo's copy that has yet to be made, and has the photo's size and stamp.
	Unmade bool
	// photo is the stamp of a copy's photo.
	photo string
}

// PhotoStamp returns the stamp of the photo that this file is a copy of, and "" for a file of the folder itself.
func (f File) PhotoStamp() string { return f.photo }

// Visitor is told what a walk finds.
type Visitor struct {
	// Folder is called before a folder is read, so that a watch on it misses nothing.
	Folder func(name string)
	File   func(File)
	// Skip is told of what cannot be published. What is left out on purpose, such
	// as dotfiles, is not reported.
	Skip func(name string, cause error)
	// Ignored, unless nil, is told of the files and folders that the rules leave out.
	Ignored func(name string)
	// Copies has File told of the copies of photos too.
	Copies bool
}

// Hidden reports whether a name is, or lies within, something that is never published.
func Hidden(name string) bool {
	for i, part := range strings.Split(name, "/") {
		if isCopyOfRules(part) || strings.HasPrefix(part, ".") && (i > 0 || part != ".well-known") || i == 0 && part == "_" || litter.MatchString(part) {
			return true
		}
	}
	return false
}

// Walk visits the named file or folder, if it exists; "" is the whole folder. It
// fails only if the folder itself cannot be read.
func (f *Folder) Walk(name string, ignore Patterns, v Visitor) error {
	if _, err := os.Stat(f.Dir); err != nil {
		return f.unreadable(err)
	}
	if name == "" {
		return f.unreadable(f.walkFolder(name, ignore, v))
	}
	// An event may name something behind what has since become a link.
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		if info, err := os.Lstat(f.join(parent)); err == nil && (!info.IsDir() || os.SameFile(info, f.state)) {
			return nil
		}
	}
	f.walk(name, ignore, v)
	return nil
}

func (f *Folder) unreadable(err error) error {
	if err == nil || errors.Is(err, ErrStrayRules) {
		return err
	}
	return fmt.Errorf("cannot read the folder %s (%w): its files stay published as they were", f.Dir, plain(err))
}

func (f *Folder) join(name string) string { return filepath.Join(f.Dir, filepath.FromSlash(name)) }

func (f *Folder) walk(name string, ignore Patterns, v Visitor) {
	if Hidden(name) {
		return
	}
	info, err := os.Lstat(f.join(name))
	if os.SameFile(info, f.state) || f.join(name) == f.otherRules {
		return
	}
	if isFolder := err == nil && info.IsDir(); ignore.Match(name, isFolder) || !isFolder && ignore.coversCompanion(name) {
		if err == nil && v.Ignored != nil {
			v.Ignored(name)
		}
		return
	}
	var p protocol.Path
	if err == nil {
		p, err = protocol.ParsePath(name)
	}
	switch {
	case err != nil:
	case info.IsDir():
		err = f.walkFolder(name, ignore, v)
	case !info.Mode().IsRegular():
		err = ErrNotFile
	case info.Size() > protocol.MaxFileBytes:
		err = errors.New("it is larger than 1 TiB")
	default:
		file := File{Name: name, Path: p, Size: info.Size(), Stamp: Stamp(info), Changed: changeTime(info)}
		if v.File(file); v.Copies {
			f.visitCopy(file, v)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		v.Skip(name, plain(err))
	}
}

func (f *Folder) walkFolder(name string, ignore Patterns, v Visitor) error {
	v.Folder(name)
	entries, err := os.ReadDir(f.join(name))
	if stray := f.findStrayRules(name, entries); stray != nil {
		return stray
	}
	for _, entry := range entries {
		f.walk(path.Join(name, entry.Name()), ignore, v)
	}
	return err
}

// Spell returns the name of the file whose path is exactly p, or "". A reader's spelling is never
// used, since a file system may take another case, or a short name that no pattern fits.
func (f *Folder) Spell(p protocol.Path) (name string) {
	for part := range strings.SplitSeq(string(p), "/") {
		if _, err := os.Lstat(f.join(path.Join(name, part))); err != nil {
			return ""
		}
		entries, _ := os.ReadDir(f.join(name)) // What cannot be listed is not published.
		if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == part && e.Type()&fs.ModeSymlink == 0 }) {
			return ""
		}
		name = path.Join(name, part)
	}
	return name
}
