package site

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

// linkCheckEvery bounds how long a download outlasts its link.
const linkCheckEvery = time.Second

// ServeLink answers at protocol.LinkRoute. A token that is unknown, expired or revoked
// gets the answer of a path that does not exist.
func (s *Server) ServeLink(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header["Cache-Control"] = noStore
	if !s.Origins.Private(w, r) {
		return
	}
	// Only after a preflight that succeeds can a page learn that its link has ended.
	if r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != "" {
		pages.Preflight(w, r)
		return
	}
	rest := strings.TrimPrefix(r.URL.Path, protocol.LinkRoute)
	token, _, _ := strings.Cut(rest, "/")
	link, err := s.Catalog.Link(sha256.Sum256([]byte(token)))
	switch {
	case err != nil:
		s.fail(w, err)
	case link.Site == "" || s.Origins.Foreign(r, link.Site):
		if s.Limits.Afford(w, r) {
			s.Limits.Refused(r.RemoteAddr, "the link is unknown, has expired, is revoked or is another site's")
			NotFound(w, r)
		}
	case link.Live != "":
		s.Node.Directed(s.Directory.Linked(protocol.LinkRoute+token, link.Digest, link.Site, link.Live)).ServeHTTP(w, r)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "a link only reads", http.StatusMethodNotAllowed)
	default:
		ctx, stop := s.watchLink(r.Context(), w, link)
		defer stop()
		s.serve(w, r.WithContext(ctx), view{catalog.Scope{Site: link.Site, Private: true}, link}, rest[len(token):])
	}
}

// watchLink breaks a response off once its link no longer holds, even in the middle of a write,
// and then ends the context that it returns. Call stop before the handler returns.
func (s *Server) watchLink(ctx context.Context, w http.ResponseWriter, link catalog.Link) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			backoff.Sleep(ctx, linkCheckEvery)
			if ctx.Err() != nil {
				return
			}
			current, err := s.Catalog.Link(link.Digest)
			if err == nil && current != link {
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now()) // It fails only if the reader has left.
				cancel()
			}
		}
	})
	return ctx, func() {
		cancel()
		watching.Wait()
	}
}
