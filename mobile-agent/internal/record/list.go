package record

import (
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
)

// Recording is a file that the agent has recorded.
type Recording struct {
	// Name is within the folder. It is the one that the file has, or will have once it is finished.
	Name, Stream string
	Size         int64
	number       int64
	finished     bool
}

// List returns the recordings in a folder, or none if that cannot be read.
func List(dir string) []Recording {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	return list(root)
}

func list(root *os.Root) (all []Recording) {
	names, _ := fs.Glob(root.FS(), pages.Recordings+"/*/*") // The pattern is sound.
	for _, name := range names {
		whole := strings.TrimSuffix(name, unfinished)
		parts := folder.Recording.FindStringSubmatch(whole)
		info, err := root.Lstat(name)
		if parts == nil || err != nil || !info.Mode().IsRegular() {
			continue
		}
		number, _ := strconv.ParseInt(parts[2], 10, 64) // It has at most 18 digits.
		all = append(all, Recording{Name: whole, Stream: parts[1], Size: info.Size(), number: number, finished: name == whole})
	}
	return all
}
