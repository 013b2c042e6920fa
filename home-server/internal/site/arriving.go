package site

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/mediatype"
	"github.com/fieldcast/fieldcast/protocol"
)

// stalled is how long a reader of an arriving file waits for more of it.
const stalled = time.Minute

var errNotArriving = errors.New("the file has stopped arriving")

// serveArriving passes a file on as its pieces come. Each has been verified, but the
// whole has not, so the last byte of the body, also of a range, waits for that: if the file
// turns out wrong or stops, the body is short of its length, and every client knows that it failed.
func (s *Server) serveArriving(w http.ResponseWriter, r *http.Request, v view, o offer) error {
	layout := s.Catalog.Layout(o.Next)
	layout.Permit = s.permitFile(v, o.Path, o.mayHoldPosition())
	source := s.openLayout(file{Content: o.Next, site: v.Site}, layout)
	defer source.Close()
	body := &bodyWriter{ResponseWriter: w}
	growing := &arriving{server: s, ctx: r.Context(), view: v, path: o.Path, content: o.Next, end: o.Next.Size, arrival: o.arrival, stored: source, flush: body.flush}
	header := w.Header()
	header["Content-Type"], header["X-Content-Type-Options"] = mediatype.Of(o.Path, mediatype.LooksLikeText(o.head)).Header, noSniff
	header["Etag"], header["Cache-Control"], header["Cache-Status"] = etag(o.Next.Digest, ""), noStore, missed
	header[freshnessHeader] = freshness(s.Agents.Presence(v.Site), o.Outdated)
	if strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range") // ServeContent would read several ranges from another goroutine.
	}
	http.ServeContent(rangeWriter{body, growing}, r, "", time.Time{}, growing)
	return body.finish()
}

// rangeWriter tells file where the body ends. ServeContent has sought its start by then.
type rangeWriter struct {
	*bodyWriter
	file *arriving
}

func (w rangeWriter) WriteHeader(code int) {
	if length, err := strconv.ParseInt(w.Header().Get("Content-Length"), 10, 64); err == nil {
		w.file.end = w.file.offset + length
	}
	w.bodyWriter.WriteHeader(code)
}

// arriving reads a content that is not yet whole, and waits for what is missing.
type arriving struct {
	server      *Server
	ctx         context.Context
	view        view
	path        protocol.Path
	content     catalog.Content
	arrival     catalog.Arrival
	stored      stored
	flush       func()
	offset, end int64
}

func (a *arriving) Seek(offset int64, whence int) (_ int64, err error) {
	a.offset, err = a.stored.Seek(offset, whence)
	return a.offset, err
}

func (a *arriving) available() int64 {
	if a.arrival.Verified {
		return a.content.Size
	}
	return min(a.arrival.Prefix, a.end-1)
}

func (a *arriving) Read(p []byte) (int, error) {
	for a.offset >= a.available() && !a.arrival.Verified {
		if err := a.awaitMore(); err != nil {
			return 0, err
		}
	}
	n, err := a.stored.Read(p[:max(min(int64(len(p)), a.available()-a.offset), 0)])
	a.offset += int64(n)
	return n, err
}

func (a *arriving) awaitMore() (err error) {
	a.flush()
	before := a.arrival
	for waited := time.Duration(0); err == nil && a.arrival == before && waited < stalled && (waited == 0 || a.latest()); waited += patience {
		ctx, cancel := context.WithTimeout(a.ctx, patience)
		a.server.until(ctx, func() bool {
			a.arrival, err = a.server.Catalog.Arrival(a.content)
			return err != nil || a.arrival != before
		})
		cancel()
	}
	if err == nil && (a.arrival == before || a.arrival.Attempt != before.Attempt) {
		err = errNotArriving
	}
	return err
}

// latest reports whether the agent still has reason to send the content, and the budget for it.
func (a *arriving) latest() bool {
	resource, err := a.server.Catalog.Lookup(a.view.Scope, a.path)
	pull := a.server.Agents.Presence(a.view.Site).Pull
	return err == nil && resource.Next == a.content && heldUntil(resource, pull).IsZero()
}
