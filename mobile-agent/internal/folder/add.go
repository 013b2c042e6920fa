package folder

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/fieldcast/fieldcast/protocol"
)

// Partial is a file that is being added to the folder, where it appears whole or not at all. Close it after use.
type Partial struct {
	folder *Folder
	root   *os.Root
	// dir is the deepest folder of the destination that exists, and dirName its name. The
	// others are made only for a whole file. The handle follows dir if that is renamed.
	dir     *os.Root
	dirName string
	// base is hidden, and so never published.
	base string
}

// NewPartial chooses where a file on its way to a path is written. It creates nothing.
func (f *Folder) NewPartial(to protocol.Path) (*Partial, error) {
	if Hidden(string(to)) {
		return nil, fmt.Errorf("a file named %q is never published: rename it", to)
	}
	dirName, _, err := f.resolve(path.Dir(string(to)))
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(f.Dir)
	if err != nil {
		return nil, f.unreadable(err)
	}
	dir, err := root.OpenRoot(filepath.FromSlash(dirName))
	if err != nil {
		_ = root.Close()
		return nil, fmt.Errorf("cannot open the folder of %s: %w", to, plain(err))
	}
	return &Partial{folder: f, root: root, dir: dir, dirName: dirName, base: ".fieldcast-" + rand.Text()}, nil
}

// Name is the full name of the file that Write creates.
func (p *Partial) Name() string { return p.folder.join(path.Join(p.dirName, p.base)) }

// Write creates the file, and has its content on disk when it returns.
func (p *Partial) Write(content io.Reader) error {
	file, err := p.dir.Create(p.base)
	if err != nil {
		return plain(err)
	}
	_, err = io.Copy(file, content)
	if err == nil {
		err = file.Sync()
	}
	return plain(errors.Join(err, file.Close()))
}

// Place gives the file a path, and replaces any file that has it.
func (p *Partial) Place(to protocol.Path) error {
	existing, missing, err := p.folder.resolve(path.Dir(string(to)))
	if err != nil {
		return err
	}
	base := path.Base(string(to))
	if missing == "" {
		if spelled := p.folder.entry(existing, base, samePath); spelled != "" {
			base = spelled
		}
	}
	dir := filepath.FromSlash(path.Join(existing, missing))
	if err := p.root.MkdirAll(dir, 0o755); err != nil {
		return plain(err)
	}
	return p.root.Rename(filepath.Join(filepath.FromSlash(p.dirName), p.base), filepath.Join(dir, base))
}

// Close removes the file unless it was placed. It fails if the file is left behind.
func (p *Partial) Close() error {
	defer p.root.Close()
	defer p.dir.Close()
	if err := p.dir.Remove(p.base); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Alike returns the path of what the folder has at a path, or else beside it under a name
// that differs only in case. It returns "" if there is neither.
func (f *Folder) Alike(p protocol.Path) (found protocol.Path, isFolder bool, err error) {
	dir, missing, err := f.resolve(path.Dir(string(p)))
	if err != nil || missing != "" {
		return "", false, err
	}
	base := f.entry(dir, path.Base(string(p)), samePath, sameButForCase)
	if base == "" {
		return "", false, nil
	}
	name := path.Join(dir, base)
	info, err := os.Lstat(f.join(name))
	return protocol.Path(norm.NFC.String(name)), err == nil && info.IsDir(), nil
}

// resolve splits the path of a subfolder into the part that exists, as the file system
// spells it, and the rest. It refuses one whose files would not be published there.
func (f *Folder) resolve(dir string) (existing, missing string, err error) {
	existing = "."
	if dir == "." {
		return existing, "", nil
	}
	parts := strings.Split(dir, "/")
	for i, part := range parts {
		info, absent := os.Lstat(f.join(path.Join(existing, part)))
		if absent != nil {
			if spelled := f.entry(existing, part, samePath); spelled != "" {
				part = spelled
				info, absent = os.Lstat(f.join(path.Join(existing, part)))
			}
		}
		if absent != nil {
			return existing, path.Join(parts[i:]...), nil
		}
		existing = path.Join(existing, part)
		if !info.IsDir() {
			return "", "", fmt.Errorf("%s is a file or a symbolic link, not a folder: choose another subfolder", existing)
		}
		if os.SameFile(info, f.state) {
			return "", "", fmt.Errorf("%s is the agent's state directory: choose another subfolder", existing)
		}
	}
	return existing, "", nil
}

// entry returns the name in dir that the earliest of the comparisons finds to match, or "".
func (f *Folder) entry(dir, wanted string, comparisons ...func(name, wanted string) bool) string {
	entries, _ := os.ReadDir(f.join(dir)) // What cannot be listed is not published.
	for _, matches := range comparisons {
		if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return matches(e.Name(), wanted) }); i >= 0 {
			return entries[i].Name()
		}
	}
	return ""
}

// samePath reports whether a name is published as wanted, which is in form NFC.
func samePath(name, wanted string) bool { return norm.NFC.String(name) == wanted }

func sameButForCase(name, wanted string) bool {
	return strings.EqualFold(norm.NFC.String(name), wanted)
}
