package blob

import (
	"bytes"
	"container/list"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/fieldcast/fieldcast/internal/disk"
	"github.com/fieldcast/fieldcast/protocol"
)

// CacheFolder is where a node keeps its copies, within its data directory.
const CacheFolder = "cache"

// Remote holds the pieces of a cluster.
type Remote interface {
	// Put returns the name of a new object, once that is durable.
	Put(piece Name, data io.ReadSeeker, size int64) (object string, err error)
	// Read returns the bytes of a piece that is sound, or ErrDamaged.
	Read(piece Name) ([]byte, error)
}

// mostFetches and mostUnkept bound the pieces in memory, at 4 MiB each.
const mostFetches, mostUnkept = 8, 8

// cache knows which pieces are on disk, the one used last in front.
type cache struct {
	Remote
	fetching singleflight.Group
	// fetches and unkept have an element for each piece that is on its way from the
	// remote, and for each that is being read from memory.
	fetches, unkept chan struct{}

	mu    sync.Mutex
	room  int64
	order list.List
	held  map[Name]*list.Element
}

type cached struct {
	Name
	size int64
}

// Cache returns a store that keeps up to size bytes of a remote's pieces in a folder of dir.
// It begins empty, so nothing in it has to outlast a crash.
func Cache(storage disk.FS, dir string, remote Remote, size int64) (*Store, error) {
	dir = filepath.Join(dir, CacheFolder)
	if err := errors.Join(storage.RemoveAll(dir), storage.Mkdir(dir)); err != nil {
		return nil, err
	}
	s, err := Open(unsynced{storage}, dir)
	if err == nil {
		s.cache = &cache{Remote: remote, room: size, held: map[Name]*list.Element{},
			fetches: make(chan struct{}, mostFetches), unkept: make(chan struct{}, mostUnkept)}
	}
	return s, err
}

type (
	unsynced     struct{ disk.FS }
	unsyncedFile struct{ disk.File }
)

func (u unsynced) Create(name string) (disk.File, error) {
	file, err := u.FS.Create(name)
	return unsyncedFile{file}, err
}

func (unsynced) SyncDir(string) error { return nil }
func (unsyncedFile) Sync() error      { return nil }

// upload reads the piece before the cache may drop it.
func (p *Staged) upload(site protocol.Site) error {
	file, err := p.keep(site)
	if err != nil {
		return err
	}
	defer file.Close()
	p.Object, err = p.store.cache.Put(Name{site, p.Digest}, file, p.sums.size)
	return err
}

// keep puts p into the cache, and returns it open.
func (p *Staged) keep(site protocol.Site) (io.ReadSeekCloser, error) {
	s, piece := p.store, Name{site, p.Digest}
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if err := p.commit(site); err != nil {
		return nil, err
	}
	if s.cache.held[piece] == nil {
		s.cache.held[piece], s.cache.room = s.cache.order.PushFront(cached{piece, p.sums.size}), s.cache.room-p.sums.size
	}
	file, err := s.fs.Open(s.name(site, p.Digest))
	for s.cache.room < 0 && s.cache.order.Len() > 1 {
		_ = s.evict(s.cache.order.Back()) // A file that stays behind goes at the next start.
	}
	return file, err
}

// evict needs cache.mu.
func (s *Store) evict(e *list.Element) error {
	piece := s.cache.order.Remove(e).(cached)
	delete(s.cache.held, piece.Name)
	s.cache.room += piece.size
	return s.fs.RemoveAll(s.name(piece.Site, piece.Digest))
}

func (s *Store) drop(piece Name) error {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if e := s.cache.held[piece]; e != nil {
		return s.evict(e)
	}
	return nil
}

// dropCopy makes the next read of a piece fetch it again, if this is a cache.
func (s *Store) dropCopy(piece Name) {
	if s.cache != nil {
		_ = s.drop(piece) // A copy that stays behind fails that read too.
	}
}

// open fetches what a cache lacks, once for all who ask at the same time.
func (s *Store) open(piece Name) (io.ReadSeekCloser, error) {
	name := s.name(piece.Site, piece.Digest)
	file, err := s.fs.Open(name)
	if s.cache == nil {
		return file, s.openError(piece, err)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		s.cache.mu.Lock()
		defer s.cache.mu.Unlock()
		if e := s.cache.held[piece]; e != nil {
			s.cache.order.MoveToFront(e)
		}
		return file, err
	}
	fetched, err, _ := s.cache.fetching.Do(name, func() (any, error) { return s.fetch(piece) })
	if err != nil {
		return nil, err
	}
	// From the file, a slow reader holds no memory. It is not there if the disk is full.
	if file, err := s.fs.Open(name); err == nil {
		return file, nil
	}
	select {
	case s.cache.unkept <- struct{}{}:
		return inMemory{bytes.NewReader(fetched.([]byte)), s.cache.unkept}, nil
	default:
		return nil, errors.New("the cache cannot keep the pieces that are being read: free room on the disk of --data, or raise --cache-size")
	}
}

func (s *Store) fetch(piece Name) ([]byte, error) {
	s.cache.fetches <- struct{}{}
	defer func() { <-s.cache.fetches }()
	data, err := s.cache.Read(piece)
	if err != nil {
		return nil, err
	}
	if staged, err := s.Stage(bytes.NewReader(data), int64(len(data))); err == nil {
		if file, err := staged.keep(piece.Site); err == nil {
			_ = file.Close()
		}
	}
	return data, nil
}

// inMemory is a piece that has an element in unkept until it is closed.
type inMemory struct {
	io.ReadSeeker
	unkept chan struct{}
}

func (m inMemory) Close() error {
	<-m.unkept
	return nil
}
