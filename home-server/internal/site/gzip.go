package site

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/fieldcast/fieldcast/internal/clients"
)

const (
	// Below leastGzipBytes, a response fits one packet as it is.
	leastGzipBytes = 256
	// Files up to hotGzipBytes are compressed once, by one of mostCompressions at a time,
	// for which a reader waits up to compressionWait.
	hotGzipBytes     = 8 << 20
	mostCompressions = 2
	compressionWait  = time.Second
	// Larger files are compressed for each reader, by one of mostEncoders, which take about 1 MB each.
	mostEncoders = 16
	hotGzipLevel = 7
)

var errBusy = errors.New("too many files are being compressed")

// serveGzip serves a file compressed, unless that gains little or would take too much memory.
func (s *Server) serveGzip(w http.ResponseWriter, r *http.Request, d download) (served bool, err error) {
	if d.Size > hotGzipBytes {
		return s.streamGzip(w, r, d)
	}
	o, _, err := s.hot.get(d.key("gzip"), func() (*object, error) { return s.loadGzip(d) })
	if errors.Is(err, errBusy) {
		return false, nil
	}
	if err != nil || o.body == nil || !s.hot.loans.borrow(o, len(o.body)) {
		return false, err
	}
	defer s.hot.loans.giveBack(o, len(o.body))
	w.Header()["Content-Encoding"] = gzipCoding
	serveMemory(w, r, d, o)
	return true, nil
}

// gzipETag differs from the plain file's, since the bytes do.
func gzipETag(plain *object) []string {
	return []string{strings.TrimSuffix(plain.etag[0], `"`) + `-gzip"`}
}

// loadGzip returns an object without a body if compression gains little.
func (s *Server) loadGzip(d download) (*object, error) {
	select {
	case s.hot.compressing <- struct{}{}:
		defer func() { <-s.hot.compressing }()
	case <-time.After(compressionWait):
		return nil, errBusy
	}
	source := s.open(d.file, d.plain, nil)
	defer source.Close()
	var body bytes.Buffer
	body.Grow(int(d.Size))
	if err := compress(&body, source, hotGzipLevel); err != nil || int64(body.Len()) > d.Size*9/10 {
		return &object{}, err
	}
	return &object{body: bytes.Clone(body.Bytes()), etag: gzipETag(d.plain), length: []string{strconv.Itoa(body.Len())}}, nil
}

// streamGzip compresses as it sends, if an encoder is free.
func (s *Server) streamGzip(w http.ResponseWriter, r *http.Request, d download) (served bool, err error) {
	select {
	case s.hot.encoding <- struct{}{}:
		defer func() { <-s.hot.encoding }()
	default:
		return false, nil
	}
	if !s.Limits.Spend(clients.Of(r.RemoteAddr)) {
		return false, nil
	}
	w.Header()["Etag"], w.Header()["Content-Encoding"] = gzipETag(d.plain), gzipCoding
	// ServeContent judges the conditions, and sends nothing of an empty body.
	body := &bodyWriter{ResponseWriter: w}
	http.ServeContent(body, r, "", d.modified, bytes.NewReader(nil))
	if body.status == http.StatusOK && r.Method != http.MethodHead {
		source := s.open(d.file, d.plain, d.permit)
		defer source.Close()
		body.err = compress(body, source, gzip.BestSpeed)
	}
	return true, body.finish()
}

func compress(w io.Writer, r io.Reader, level int) error {
	encoder, err := gzip.NewWriterLevel(w, level)
	if err != nil {
		return err
	}
	if _, err := io.Copy(encoder, r); err != nil {
		return err
	}
	return encoder.Close()
}
