package site

import (
	"crypto/sha256"
	"errors"
	"io"
	"strconv"
	"sync/atomic"

	"github.com/dgraph-io/ristretto/v2"
	"golang.org/x/sync/singleflight"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/mediatype"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// hotBytes bounds the cache. Files up to hotFileBytes enter it at their first read.
	hotBytes     = 64 << 20
	hotFileBytes = 256 << 10
	// An object costs about objectBytes beside its body, and extentBytes for each extent.
	objectBytes, extentBytes = 400, 64
)

// file is a content as readers get it at one path.
type file struct {
	catalog.Content
	site protocol.Site
	path protocol.Path
	// original says that readers may have its positions.
	original bool
}

func servedFile(site protocol.Site, r catalog.Resource) file {
	return file{Content: r.Served, site: site, path: r.Path, original: r.Terms.Positions}
}

// key names something that is made of a file. A content's ID stands for a site and a digest,
// and is never used again. The path is part of the key since positions are also found by name.
func (f file) key(made string) string {
	form := " cleaned "
	if f.original {
		form = " original "
	}
	return made + form + strconv.FormatInt(f.ID, 10) + "/" + string(f.path)
}

// object is what it takes to serve a file without the catalog. Only its count of reads changes.
type object struct {
	// body is nil for a large file, of which only the first extents are kept.
	body    []byte
	extents []blob.Extent
	text    bool
	found   *inspection
	// These are values of headers.
	etag, length []string

	diskReads atomic.Int64
}

func (o *object) cost() int64 {
	bytes := objectBytes + len(o.body) + extentBytes*len(o.extents)
	if o.found != nil {
		bytes += o.found.bytes
	}
	return int64(bytes)
}

// hot keeps what is made of files, and bounds the memory that making and sending it takes.
// Only damage outdates anything in it.
type hot struct {
	cache   *ristretto.Cache[string, *object]
	loading singleflight.Group
	loans   loans
	// Each of these has an element for every such task that is under way.
	compressing, encoding, inspecting, promoting, shrinking chan struct{}
}

func newHot() (*hot, error) {
	cache, err := ristretto.NewCache(&ristretto.Config[string, *object]{NumCounters: 200_000, MaxCost: hotBytes, BufferItems: 64})
	return &hot{
		cache:       cache,
		compressing: make(chan struct{}, mostCompressions),
		encoding:    make(chan struct{}, mostEncoders),
		inspecting:  make(chan struct{}, mostInspections),
		promoting:   make(chan struct{}, mostPromotions),
		shrinking:   make(chan struct{}, mostThumbnails),
	}, err
}

// get returns an object, and whether the cache had it. If not, it is made once for all who ask at the same time.
func (h *hot) get(key string, create func() (*object, error)) (o *object, cached bool, err error) {
	if o, ok := h.cache.Get(key); ok {
		return o, true, nil
	}
	loaded, err, _ := h.loading.Do(key, func() (any, error) {
		o, err := create()
		if err == nil {
			h.cache.Set(key, o, o.cost())
		}
		return o, err
	})
	return loaded.(*object), false, err
}

func etag(digest protocol.Digest, variant string) []string {
	return []string{`"` + digest.String() + variant + `"`}
}

// plain returns a file uncompressed, and whether the cache had it.
func (s *Server) plain(f file) (*object, bool, error) {
	return s.hot.get(f.key("plain"), func() (*object, error) { return s.loadPlain(f) })
}

func (s *Server) loadPlain(f file) (*object, error) {
	extents, err := s.Catalog.Layout(f.Content).From(0)
	if err != nil {
		return nil, err
	}
	o := &object{extents: extents, length: []string{strconv.FormatInt(f.Size, 10)}}
	original := s.openOriginal(f, extents)
	defer original.Close()
	if o.found, err = s.inspect(f, original); err != nil {
		return nil, err
	}
	o.etag = etag(s.tag(f, o.found), "")
	// A small file is read whole; of a large one, enough to tell its type.
	head := make([]byte, mediatype.SniffBytes)
	if f.Size <= hotFileBytes {
		head = make([]byte, f.Size)
		o.body = head
	}
	if _, err := io.ReadFull(io.NewSectionReader(original, 0, f.Size), head); err != nil {
		return nil, err
	}
	if o.body != nil && sha256.Sum256(o.body) != f.Digest {
		return nil, errors.New("its pieces are sound, but the catalog puts them together wrongly: run `home-server check`")
	}
	if !f.original {
		o.found.Apply(head, 0)
	}
	o.text = mediatype.LooksLikeText(head)
	return o, nil
}

// stored is a content on disk, which is not collected until it is closed.
type stored struct {
	*blob.Reader
	release func()
}

func (s stored) Close() error {
	defer s.release()
	return s.Reader.Close()
}

func (s *Server) openLayout(f file, layout blob.Layout) stored {
	return stored{s.Blobs.Reader(f.site, layout), s.Catalog.Pin(f.Content)}
}

// openOriginal reads a file with its positions. Its first extents may be nil.
func (s *Server) openOriginal(f file, first []blob.Extent) stored {
	layout := s.Catalog.Layout(f.Content)
	layout.First = first
	return s.openLayout(f, layout)
}

// open reads a file as readers get it. The caller has made sure that it is not withheld.
func (s *Server) open(f file, plain *object, permit func() error) stored {
	layout := s.Catalog.Layout(f.Content)
	layout.First, layout.Permit = plain.extents, permit
	if !f.original {
		layout.Patch = plain.found.Apply
	}
	return s.openLayout(f, layout)
}
