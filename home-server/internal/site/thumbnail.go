package site

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/preview"
)

const (
	// A picture above largePicture bytes gets no thumbnail.
	largePicture = 64_000_000
	// Package preview bounds the memory of decoding, but does not notice a reader who has left. So only
	// mostThumbnails are handed to it at a time, and no work is done for those who give up waiting.
	mostThumbnails = 4
)

// blank stands for a picture that cannot be decoded.
var blank = &object{etag: []string{`"blank"`}, body: []byte(`<svg xmlns="http://www.w3.org/2000/svg"/>`)}

func inGallery(r catalog.Resource) bool {
	return preview.Decodable(string(r.Path)) && r.Served.Size <= largePicture
}

// serveThumbnail is no read of the file: a gallery says nothing of which picture is wanted.
// A thumbnail has no metadata, so it is the same at every path, and whether or not positions are public.
func (s *Server) serveThumbnail(w http.ResponseWriter, r *http.Request, v view, resource catalog.Resource) error {
	key := "thumbnail " + strconv.FormatInt(resource.Served.ID, 10)
	o, known := s.hot.cache.Get(key)
	if !known {
		if !s.Limits.Afford(w, r) {
			return nil
		}
		var err error
		o, err = s.makeThumbnail(r.Context(), key, servedFile(v.Site, resource))
		if r.Context().Err() != nil {
			return nil
		}
		if err != nil {
			return explain(w, r, err)
		}
	}
	header := w.Header()
	header["Content-Type"], header["X-Content-Type-Options"], header["Etag"] = []string{"image/jpeg"}, noSniff, o.etag
	if o == blank {
		header.Set("Content-Type", "image/svg+xml")
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(o.body))
	return nil
}

// makeThumbnail waits for its turn, unless ctx ends first.
func (s *Server) makeThumbnail(ctx context.Context, key string, f file) (*object, error) {
	select {
	case s.hot.shrinking <- struct{}{}:
		defer func() { <-s.hot.shrinking }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	o, _, err := s.hot.get(key, func() (*object, error) { return s.shrink(f) })
	// The next in line may want the same thumbnail.
	s.hot.cache.Wait()
	return o, err
}

func (s *Server) shrink(f file) (*object, error) {
	picture := &watchedFile{stored: s.openOriginal(f, nil)}
	defer picture.Close()
	small, undecodable := preview.Make(picture, f.Size)
	if picture.failure != nil {
		return nil, picture.failure
	}
	if undecodable != nil {
		return blank, nil
	}
	return &object{body: small, etag: etag(sha256.Sum256(small), "-thumbnail")}, nil
}

// watchedFile keeps a failure to read, so that it is not taken for a flaw of the picture and remembered.
type watchedFile struct {
	stored
	failure error
}

func (f *watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.stored.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		f.failure = err
	}
	return n, err
}
