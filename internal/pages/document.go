package pages

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// Document is a response that is made once, and can be served to many at a time.
type Document struct {
	body         []byte
	kind, policy string

	prepared   sync.Once
	compressed []byte
	etag       string
}

// Serve answers a page that asks again and again with 304, for as long as nothing has changed.
func (d *Document) Serve(w http.ResponseWriter, r *http.Request, takesGzip bool) {
	d.prepared.Do(func() {
		var compressed bytes.Buffer
		encoder := gzip.NewWriter(&compressed)
		_, _ = encoder.Write(d.body) // A buffer takes all.
		_ = encoder.Close()
		d.compressed, d.etag = compressed.Bytes(), fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(d.body))
	})
	header := w.Header()
	header.Set("ETag", d.etag)
	header.Set("Vary", "Accept, Accept-Encoding")
	// It is public, or its address is the secret; and a sandboxed page reads itself across origins.
	AllowReading(header)
	switch {
	case strings.Contains(r.Header.Get("If-None-Match"), d.etag):
		// A browser replaces the stored policies with those of a 304, so the caller's must not come alone.
		header.Add(policyHeader, d.policy)
		w.WriteHeader(http.StatusNotModified)
	case takesGzip:
		header.Set("Content-Encoding", "gzip")
		d.write(w, http.StatusOK, d.compressed)
	default:
		d.write(w, http.StatusOK, d.body)
	}
}

// write keeps a Cache-Control that the caller has set, and adds to its
// Content-Security-Policy.
func (d *Document) write(w http.ResponseWriter, status int, body []byte) {
	header := w.Header()
	header.Set("Content-Type", d.kind)
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Add(policyHeader, d.policy)
	if header.Get("Cache-Control") == "" {
		header.Set("Cache-Control", "no-cache")
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // A reader who has left needs no answer.
}
