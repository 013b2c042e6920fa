package site

import (
	"io"
	"net/http"
)

const (
	// A file above hotFileBytes and up to popularBytes is kept in memory once it has been read whole
	// popularReads times. That spares copying and checking it for each reader.
	popularBytes = 4 << 20
	popularReads = 8
	// mostPromotions are being read into memory at a time.
	mostPromotions = 2
)

// popular returns a file of middling size from memory, or nil if it is to be read from the disk.
func (s *Server) popular(r *http.Request, f file, plain *object) *object {
	if plain.body != nil || f.Size > popularBytes {
		return nil
	}
	key := f.key("popular")
	if o, ok := s.hot.cache.Get(key); ok {
		return o
	}
	// The count begins again at each try, since the cache may turn the file away.
	if r.Method != http.MethodGet || conditional(r) || plain.diskReads.Add(1)%popularReads != 0 {
		return nil
	}
	select {
	case s.hot.promoting <- struct{}{}:
		defer func() { <-s.hot.promoting }()
	default:
		return nil
	}
	// If this fails, so does the read from the disk, which says why.
	o, _, _ := s.hot.get(key, func() (*object, error) {
		source := s.open(f, plain, nil)
		defer source.Close()
		body := make([]byte, f.Size)
		if _, err := io.ReadFull(source, body); err != nil {
			return nil, err
		}
		return &object{body: body, etag: plain.etag, length: plain.length}, nil
	})
	return o
}
