// Package blob keeps content as immutable pieces, named by site and digest.
package blob

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/protocol"
)

// Written in aligned blocks of blockBytes, a piece lies in large pages of the kernel's cache,
// which are read faster.
const blockBytes = 256 << 10

// Store holds each piece in a file, pieces/SITE/ab/abcdef…
type Store struct {
	fs               disk.FS
	pieces, incoming string
	// durable is the set of directories whose names are known to be on disk.
	durable sync.Map
	// naming is read-locked from before a piece is committed until the catalog names it.
	naming sync.RWMutex
	// cache is nil unless the files are only copies of what a Remote holds.
	cache   *cache
	sums    sumCache
	buffers buffers
	suspect func(Name)
}

// Watch has suspect told of each piece in which a Reader meets damage. It must not wait.
// Call Watch before the store is shared between goroutines.
func (s *Store) Watch(suspect func(Name)) { s.suspect = suspect }

// At returns the store in dir, to be read beside the server that has it open.
func At(storage disk.FS, dir string) *Store {
	return &Store{fs: storage, pieces: filepath.Join(dir, "pieces"), incoming: filepath.Join(dir, "incoming")}
}

// Free returns how many bytes its disk has left.
func (s *Store) Free() (int64, error) {
	if s.cache != nil {
		return math.MaxInt64 / 4, nil
	}
	return s.fs.Free(s.pieces)
}

// Open opens the store in dir, and drops the pieces that a crash left half written.
func Open(storage disk.FS, dir string) (*Store, error) {
	s := At(storage, dir)
	if err := storage.RemoveAll(s.incoming); err != nil {
		return nil, err
	}
	return s, s.mkdirs(s.pieces, s.incoming)
}

func (s *Store) mkdirs(dirs ...string) error {
	for _, dir := range dirs {
		if _, known := s.durable.Load(dir); known {
			continue
		}
		if err := s.fs.Mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := s.fs.SyncDir(filepath.Dir(dir)); err != nil {
			return err
		}
		s.durable.Store(dir, nil)
	}
	return nil
}

func (s *Store) name(site protocol.Site, piece protocol.Digest) string {
	hex := piece.String()
	return filepath.Join(s.pieces, string(site), hex[:2], hex)
}

// Path returns the name of the file that holds a piece.
func (s *Store) Path(piece Name) string { return s.name(piece.Site, piece.Digest) }

// Stored identifies a piece within its site. In a cluster, Object is where it lies.
type Stored struct {
	Digest protocol.Digest
	Object string
}

// Staged is a piece that is written but not yet durable. End it with Store.Commit or Discard.
type Staged struct {
	Stored

	store *Store
	temp  *disk.Temp
	sums  *checksums
}

// Stage takes the next length bytes of r.
func (s *Store) Stage(r io.Reader, length int64) (*Staged, error) {
	temp, err := disk.NewTemp(s.fs, s.incoming)
	if err != nil {
		return nil, err
	}
	hash, sums := sha256.New(), &checksums{}
	blocks := bufio.NewWriterSize(temp, int(min(length, blockBytes)))
	if _, err = io.CopyN(io.MultiWriter(blocks, hash, sums), r, length); err == nil {
		err = blocks.Flush()
	}
	if err != nil {
		temp.Discard()
		return nil, err
	}
	return &Staged{Stored: Stored{Digest: protocol.Digest(hash.Sum(nil))}, store: s, temp: temp, sums: sums}, nil
}

// Commit makes pieces durable, and then has record name them. No piece is removed in
// between. Those before the first that failed are recorded.
func (s *Store) Commit(site protocol.Site, pieces []*Staged, record func(durable int) error) error {
	commit := (*Staged).upload
	if s.cache == nil {
		commit = (*Staged).commit
		s.naming.RLock()
		defer s.naming.RUnlock()
	}
	// A file system's journal serves the syncs that wait together with one write.
	failures := make([]error, len(pieces))
	var syncing sync.WaitGroup
	for i, p := range pieces {
		syncing.Go(func() { failures[i] = commit(p, site) })
	}
	syncing.Wait()
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		return errors.Join(failures[i], record(i))
	}
	return record(len(pieces))
}

func (p *Staged) commit(site protocol.Site) error {
	name := p.store.name(site, p.Digest)
	if err := p.store.mkdirs(filepath.Dir(filepath.Dir(name)), filepath.Dir(name)); err != nil {
		p.Discard()
		return err
	}
	p.store.sums.put(Name{site, p.Digest}, p.sums)
	return p.temp.Commit(name)
}

// Discard drops p.
func (p *Staged) Discard() { p.temp.Discard() }
