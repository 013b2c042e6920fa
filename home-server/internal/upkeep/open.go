package upkeep

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/internal/member"
)

// ErrNoHome says that a data directory has neither a catalog nor content.
var ErrNoHome = errors.New("no home server has run on it")

// Directory returns the store of a data directory.
func Directory(storage disk.FS, data string) pairing.Directory {
	joined, _ := member.Load(data) // It only chooses the words of a refusal.
	return pairing.Directory{Storage: storage, Data: data, Mirror: joined.Seed != nil}
}

// Open opens the catalog of a data directory, if it belongs to the content there. With create,
// it sets up a catalog in a directory that has no content.
func Open(dir pairing.Directory, create bool, random io.Reader) (*catalog.Catalog, *pairing.Pair, error) {
	cat, err := OpenUnverified(dir, random)
	if create && errors.Is(err, ErrNoHome) {
		cat, err = catalog.Open(dir.Data, random)
	}
	if err != nil {
		return nil, nil, err
	}
	pair, err := pairing.Verify(cat, dir)
	if database.IsDamaged(err) {
		err = pairing.Lost(dir, fmt.Errorf("%s is damaged (%w)", filepath.Join(dir.Data, catalog.FileName), err))
	}
	if err != nil {
		return nil, nil, errors.Join(err, cat.Close())
	}
	return cat, pair, nil
}

// OpenUnverified opens whatever catalog a data directory has, unless its home is in a cluster.
// It is for the commands that mend a directory.
func OpenUnverified(dir pairing.Directory, random io.Reader) (*catalog.Catalog, error) {
	data := dir.Data
	if Moved(data) {
		return nil, fmt.Errorf("the home in %s has moved to a cluster: give --database; or, to go back to it as it then was, stop the cluster and remove %s", data, filepath.Join(data, moved))
	}
	cat, err := catalog.OpenExisting(data, random)
	if database.IsDamaged(err) {
		return nil, pairing.Lost(dir, err)
	}
	if !errors.Is(err, catalog.ErrNoKey) {
		return cat, err
	}
	used, failure := pairing.Used(dir)
	if failure != nil {
		return nil, failure
	}
	if used {
		return nil, pairing.Lost(dir, fmt.Errorf("%w, although a home has kept its content in %s", err, dir))
	}
	if _, err := os.Stat(filepath.Join(data, blob.CacheFolder)); err == nil {
		return nil, fmt.Errorf("%s is the directory of a cluster's node: give --database, or another directory with --data", data)
	}
	return nil, ErrNoHome
}
