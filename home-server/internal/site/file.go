package site

import (
	"bytes"
	"io"
	"net/http"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	freshnessHeader = "Fieldcast-Freshness"
	// hotBytes bounds the hot cache. Files above hotFileBytes do as well with sendfile.
	hotBytes     = 64 << 20
	hotFileBytes = 256 << 10
	// patience is how long a reader waits for a file of which home has no copy.
	patience = 5 * time.Second
)

func (s *Server) serveResource(w http.ResponseWriter, r *http.Request, site protocol.Site, resource catalog.Resource) (err error) {
	if r.Method == http.MethodGet {
		s.Catalog.CountRead(site, resource.Path)
	}
	status := "fieldcast; hit"
	heard := resource.Behind && r.Method == http.MethodGet && s.Agents.Want(site, resource.Path)
	if resource.Served.ID == 0 && heard {
		status = "fieldcast; fwd=miss"
		if resource, err = s.await(r, site, resource.Path); err != nil {
			return err
		}
	}
	switch {
	case resource.Path == "":
		NotFound(w, r)
	case resource.Served.ID == 0:
		w.Header().Set("Retry-After", "5")
		pages.Notice(w, http.StatusServiceUnavailable, "Not here yet", "The publisher has announced this file, but it has yet to arrive. Try again in a while.")
	default:
		return s.serveFile(w, r, site, resource, status)
	}
	return nil
}

// await returns a resource once it has a copy or is gone, or patience runs out.
func (s *Server) await(r *http.Request, site protocol.Site, path protocol.Path) (catalog.Resource, error) {
	timeout := time.After(patience)
	for {
		changed := s.Catalog.Changed()
		resource, err := s.Catalog.Lookup(site, path)
		if err != nil || resource.Path == "" || resource.Served.ID != 0 {
			return resource, err
		}
		select {
		case <-changed:
			continue
		case <-timeout:
		case <-r.Context().Done():
		}
		return resource, nil
	}
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request, site protocol.Site, resource catalog.Resource, status string) error {
	hotKey := string(site) + string(resource.Served.Digest[:])
	head, hot := s.hot.Get(hotKey)
	var content io.ReadSeeker = bytes.NewReader(head)
	if hot {
		status += "; detail=memory"
	} else {
		status += "; detail=disk"
		stored := s.Blobs.Reader(site, s.Catalog.Layout(resource.Served))
		defer stored.Close()
		// A small file is read whole; of a large one, enough to tell its type.
		if head = make([]byte, sniffBytes); resource.Served.Size <= hotFileBytes {
			head = make([]byte, resource.Served.Size)
		}
		if _, err := io.ReadFull(stored, head); err != nil {
			return err
		}
		if content = stored; resource.Served.Size <= hotFileBytes {
			s.hot.Set(hotKey, head, int64(len(head)))
			content = bytes.NewReader(head)
		} else {
			w = sendfileWriter{w}
		}
	}
	header := w.Header()
	header.Set("Content-Type", contentType(resource.Path, head))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("ETag", `"`+resource.Served.Digest.String()+`"`)
	header.Set("Cache-Status", status)
	header.Set(freshnessHeader, s.freshness(site, resource.Behind))
	var modified time.Time
	if !resource.Tied { // A date cannot tell two versions of one second apart.
		modified = resource.Switched()
	}
	http.ServeContent(w, r, "", modified, content)
	return nil
}

// sendfileWriter sees through the limit that http.ServeContent puts on a
// blob.Reader, so that net/http gets the pieces as files.
type sendfileWriter struct{ http.ResponseWriter }

func (w sendfileWriter) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if stored, ok := limited.R.(*blob.Reader); ok {
			return stored.CopyN(w.ResponseWriter, limited.N)
		}
	}
	return io.Copy(w.ResponseWriter, r)
}
