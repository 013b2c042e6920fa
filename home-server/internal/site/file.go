package site

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/mediatype"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

const freshnessHeader = "Fieldcast-Freshness"

// The values of headers are shared between responses, and never changed.
var (
	noCache, noStore, noSniff   = []string{"no-cache"}, []string{"no-store"}, []string{"nosniff"}
	stale, unconfirmed, current = []string{"stale"}, []string{"unconfirmed"}, []string{"current"}
	hitMemory, hitDisk          = []string{"fieldcast; hit; detail=memory"}, []string{"fieldcast; hit; detail=disk"}
	acceptEncoding, gzipCoding  = []string{"Accept-Encoding"}, []string{"gzip"}
	byteRanges                  = []string{"bytes"}
)

// download is a file that is being served to one reader.
type download struct {
	file
	plain  *object
	permit func() error
	// remembered says that the cache knew the file, and that the reader has not waited for the agent.
	remembered bool
	// modified is zero if no date can validate the file. Otherwise lastModified has it as the value of a header.
	modified     time.Time
	lastModified []string
}

// serveFile serves the content that readers get. The caller has set its freshness.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request, v view, resource catalog.Resource) error {
	f := servedFile(v.Site, resource)
	plain, cached, err := s.plain(f)
	if err != nil {
		return err
	}
	found := plain.found
	if s.withheld(f, found) {
		pages.Withheld(w)
		return nil
	}
	// A long video may have a patch for each frame.
	if !s.hot.loans.borrow(found, found.bytes) {
		busy(w)
		return nil
	}
	defer s.hot.loans.giveBack(found, found.bytes)
	d := download{file: f, plain: plain, permit: s.permitFile(v, f.path, f.original && found.Located())}
	// A date cannot tell two versions of one second apart, nor a file's original from its cleaned form.
	if !resource.Tied && !found.Located() {
		d.modified, d.lastModified = resource.Switched(), resource.Modified
	}
	header := w.Header()
	kind := mediatype.Of(f.path, plain.text)
	header["Content-Type"], header["X-Content-Type-Options"] = kind.Header, noSniff
	if header["Cache-Status"] == nil {
		header["Cache-Status"] = hitDisk
		d.remembered = cached
	}
	if kind.Compressible && f.Size >= leastGzipBytes {
		header["Vary"] = acceptEncoding
		if r.Header["Range"] == nil && accepts(r.Header["Accept-Encoding"], "gzip") {
			if served, err := s.serveGzip(w, r, d); served || err != nil {
				return err
			}
		}
	}
	return s.servePlain(w, r, d)
}

// servePlain serves a file uncompressed: from memory if that has it and there is room, or else from the disk.
func (s *Server) servePlain(w http.ResponseWriter, r *http.Request, d download) error {
	o := cmp.Or(s.popular(r, d.file, d.plain), d.plain)
	if o.body != nil && s.hot.loans.borrow(o, len(o.body)) {
		defer s.hot.loans.giveBack(o, len(o.body))
		serveMemory(w, r, d, o)
		return nil
	}
	w.Header()["Etag"] = d.plain.etag
	var source io.ReadSeekCloser = s.open(d.file, d.plain, d.permit)
	if strings.Contains(r.Header.Get("Range"), ",") {
		source = &sharedSource{source: source}
	}
	defer source.Close()
	body := &bodyWriter{ResponseWriter: w}
	http.ServeContent(body, r, "", d.modified, source)
	return body.finish()
}

// permitFile returns a check that a reader may still have a path and, if it is being sent with them, its positions.
func (s *Server) permitFile(v view, path protocol.Path, positions bool) func() error {
	return func() error {
		if err := s.permit(v, path)(); err != nil || !positions {
			return err
		}
		resource, err := s.Catalog.Lookup(v.Scope, path)
		if err == nil && !resource.Terms.Positions {
			return errWithdrawn
		}
		return err
	}
}

func serveMemory(w http.ResponseWriter, r *http.Request, d download, o *object) {
	header := w.Header()
	header["Etag"] = o.etag
	if d.remembered {
		header["Cache-Status"] = hitMemory
	}
	if conditional(r) {
		http.ServeContent(w, r, "", d.modified, bytes.NewReader(o.body))
		return
	}
	header["Content-Length"], header["Accept-Ranges"] = o.length, byteRanges
	if d.lastModified != nil {
		header["Last-Modified"] = d.lastModified
	}
	_, _ = w.Write(o.body) // A reader who has left needs no answer.
}

// explain answers a failure to serve a file that is no fault of the server's, and returns any other.
func explain(w http.ResponseWriter, r *http.Request, failure error) error {
	damaged := errors.Is(failure, blob.ErrDamaged) || errors.Is(failure, blob.ErrLacking)
	if !damaged && !errors.Is(failure, errWithdrawn) {
		return failure
	}
	for _, name := range []string{"Etag", "Last-Modified", "Accept-Ranges", "Content-Range", "Content-Encoding", "Cache-Status", freshnessHeader} {
		w.Header().Del(name)
	}
	if damaged {
		pages.Later(w, "Cannot be read just now", "This server's copy of the file is damaged or out of reach. If it is damaged, it is asked for again. This page tries again by itself.")
	} else {
		NotFound(w, r)
	}
	return nil
}

func conditional(r *http.Request) bool {
	for name := range r.Header {
		if name == "Range" || strings.HasPrefix(name, "If-") {
			return true
		}
	}
	return false
}

// accepts reports whether a header's list has an item with this prefix, and a weight above 0.
func accepts(header []string, prefix string) bool {
	for _, line := range header {
		for item := range strings.SplitSeq(strings.ToLower(line), ",") {
			if strings.HasPrefix(strings.TrimSpace(item), prefix) {
				_, weight, _ := strings.Cut(item, "q=")
				if q, err := strconv.ParseFloat(strings.TrimSpace(weight), 64); err != nil || q > 0 {
					return true
				}
			}
		}
	}
	return false
}
