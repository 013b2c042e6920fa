package pairing

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/internal/disk"
)

// Directory is the Store of a home or a mirror on one machine: the folder pieces in Data.
type Directory struct {
	Storage disk.FS
	Data    string
	// Mirror says that the content is a mirror's, which has other remedies.
	Mirror bool
}

func (d Directory) String() string { return filepath.Join(d.Data, "pieces") }

// ReadFile implements Store.
func (d Directory) ReadFile(name string) ([]byte, error) {
	file, err := d.Storage.Open(filepath.Join(d.String(), name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// WriteFile implements Store. The file comes by the same way as a piece, so the next start
// clears away what a crash leaves of it.
func (d Directory) WriteFile(name string, data []byte) error {
	incoming := filepath.Join(d.Data, "incoming")
	for _, dir := range []string{d.String(), incoming} {
		err := d.Storage.Mkdir(dir)
		if err == nil {
			err = d.Storage.SyncDir(d.Data)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	temp, err := disk.NewTemp(d.Storage, incoming)
	if err != nil {
		return err
	}
	if _, err := temp.Write(data); err != nil {
		temp.Discard()
		return err
	}
	return temp.Commit(filepath.Join(d.String(), name))
}

// Walk implements Store.
func (d Directory) Walk(visit func(blob.Name) error) error {
	if _, err := d.Storage.ReadDir(d.String()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return blob.At(d.Storage, d.Data).Walk(visit)
}

// Written implements Store.
func (d Directory) Written(piece blob.Name) (time.Time, error) {
	dir, name := filepath.Split(blob.At(d.Storage, d.Data).Path(piece))
	entries, err := d.Storage.ReadDir(filepath.Clean(dir))
	if err != nil {
		return time.Time{}, err
	}
	for _, entry := range entries {
		if entry.Name() != name {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return time.Time{}, err
		}
		return info.ModTime(), nil
	}
	return time.Time{}, fs.ErrNotExist
}

// Remedy implements Store.
func (d Directory) Remedy(problem Problem) string {
	restore := fmt.Sprintf("`home-server restore BACKUP --data %s`", d.Data)
	confirm := fmt.Sprintf("`home-server check --confirm-loss --data %s`", d.Data)
	switch {
	case problem == MissingContent && d.Mirror:
		return "mount it or finish copying it; if it is lost, have it sent again by " + confirm
	case problem == MissingContent:
		return fmt.Sprintf("mount it or finish copying it; if it is lost, run %s, or have it sent again by %s", restore, confirm)
	case d.Mirror:
		return fmt.Sprintf("put the right catalog.db back; or move catalog.db* and pieces out of %s, and the mirror copies its sites anew", d.Data)
	case problem == OlderCatalog:
		return fmt.Sprintf("put the latest catalog.db back, with its catalog.db-wal; or run %s; "+
			"or go on with this one by `home-server restore --in-place --data %s`", restore, d.Data)
	}
	return fmt.Sprintf("put the right catalog.db back, or run %s; with neither, home's key is lost: "+
		"move %s aside, start anew, and have each agent join with a new invite and a new --state", restore, d.Data)
}
