package site

import (
	"context"
	"crypto/sha256"
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/catalog"
	"github.com/fieldcast/fieldcast/home-server/internal/ingest"
	"github.com/fieldcast/fieldcast/internal/mediatype"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/internal/position"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// patience is how long a reader waits for the first bytes of a file of which home
	// has no copy, and briefly for a whole file that is sent on demand to replace an old one.
	patience, briefly = 5 * time.Second, 3 * time.Second
	// lookEvery bounds how often a reader who waits asks the catalog.
	lookEvery = 20 * time.Millisecond
)

var missed = []string{"fieldcast; fwd=miss"}

// serveResource tells the agent of a read, and chooses what the reader gets.
func (s *Server) serveResource(w http.ResponseWriter, r *http.Request, v view, resource catalog.Resource) error {
	agent := s.Agents.Presence(v.Site)
	if r.Method == http.MethodGet {
		s.Catalog.CountRead(v.Site, resource.Path, 1)
		if agent.Pull || resource.OnDemand {
			s.Agents.Check(v.Site, resource.Path)
		}
		if !v.Private {
			s.Mesh.Read(v.Site, resource.Path, resource.Behind)
		}
	}
	var err error
	if resource.Behind {
		err = s.serveBehind(w, r, v, resource, agent)
	} else {
		w.Header()[freshnessHeader] = freshness(agent, resource.Outdated)
		err = s.serveFile(w, r, v, resource)
	}
	if err != nil {
		return explain(w, r, err)
	}
	return nil
}

// serveBehind serves a resource whose latest version has yet to arrive.
func (s *Server) serveBehind(w http.ResponseWriter, r *http.Request, v view, resource catalog.Resource, agent ingest.Presence) error {
	var wait time.Duration
	if r.Method == http.MethodGet && agent.Online {
		s.Agents.Want(v.Site, resource.Path, resource.Next)
		if resource.Served.ID == 0 {
			wait = patience
		} else if agent.Pull || resource.OnDemand {
			wait = briefly
		}
	}
	if isPicture(resource.Path) {
		w.Header().Set("Vary", "Accept")
	}
	o, err := s.await(r, v, resource, wait)
	switch {
	case err != nil:
		return err
	case o.Path == "":
		NotFound(w, r)
	case o.preview != nil:
		servePreview(w, o)
	case o.Served.ID != 0:
		w.Header()[freshnessHeader] = freshness(s.Agents.Presence(v.Site), o.Behind || o.Outdated)
		if o.Served != resource.Served {
			w.Header()["Cache-Status"] = missed
		}
		return s.serveFile(w, r, v, o.Resource)
	case !o.heldUntil.IsZero():
		pages.HeldBack(w, o.heldUntil)
	case o.head != nil && o.passable():
		return s.serveArriving(w, r, v, o)
	case o.head != nil:
		pages.Later(w, "On its way", "This file is arriving. It may say where it was made, so it is shown once it is whole and that has been taken out. This page tries again by itself.")
	default:
		return s.explainAbsence(w, o.Next, agent.Online)
	}
	return nil
}

// explainAbsence tells a reader why none of a content is here.
func (s *Server) explainAbsence(w http.ResponseWriter, content catalog.Content, online bool) error {
	lost, err := s.Catalog.IsLost(content)
	switch {
	case err != nil:
		return err
	case lost:
		pages.Later(w, "Not available", "This server has lost its copy of this file. It returns only if the publisher, a mirror or a backup still has it. This page tries again by itself.")
	case online:
		pages.Later(w, "On its way", "The publisher has been asked for this file, but its link is slow or busy. This page tries again by itself.")
	default:
		pages.Later(w, "Not here yet", "The publisher is offline, and has yet to send this file. It will be asked for it when it returns. This page tries again by itself.")
	}
	return nil
}

// offer is what home can give of a resource.
type offer struct {
	catalog.Resource
	preview []byte
	// head, unless nil, says that there is no copy, but that these first bytes of one have come.
	head    []byte
	arrival catalog.Arrival
	// heldUntil, unless zero, is when the publisher's budget stops holding the latest version back.
	heldUntil time.Time
}

// mayHoldPosition reports whether the arriving version could say where it was made.
func (o offer) mayHoldPosition() bool {
	return !o.NextUnlocated && position.CanHold(string(o.Path), o.head)
}

// passable reports whether readers may have the arriving version before home has inspected it.
func (o offer) passable() bool { return o.Terms.Positions || !o.mayHoldPosition() }

// heldUntil returns when the publisher's budget stops holding back a resource's latest version, or zero if it does not.
func heldUntil(r catalog.Resource, pull bool) time.Time {
	if pull || r.OnDemand {
		return ahead(r.Terms.RequestsWait)
	}
	return ahead(r.Terms.ChangesWait)
}

// ahead takes seconds since 1970, and returns zero for a time that has passed.
func ahead(seconds int64) time.Time {
	if seconds <= time.Now().Unix() {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

// await returns once there is something better to give than before, or nothing to wait for, or after wait.
func (s *Server) await(r *http.Request, v view, before catalog.Resource, wait time.Duration) (o offer, err error) {
	ctx, cancel := context.WithTimeout(r.Context(), wait)
	defer cancel()
	s.until(ctx, func() bool {
		o = offer{}
		if o.Resource, err = s.Catalog.Lookup(v.Scope, before.Path); err != nil || !o.Behind {
			return true
		}
		o.heldUntil = heldUntil(o.Resource, s.Agents.Presence(v.Site).Pull)
		previewed := takesPreview(r) && isPicture(o.Path)
		if previewed {
			o.preview, err = s.Catalog.Preview(o.Next)
		}
		if err != nil || o.Served != before.Served || o.preview != nil || !o.heldUntil.IsZero() {
			return true
		}
		if o.Served.ID == 0 && wait > 0 {
			err = s.readArrival(v.Site, &o)
		}
		return err != nil || o.head != nil && o.passable() && !previewed
	})
	return o, err
}

// readArrival notes how much of the latest version has come, and its head if that has.
func (s *Server) readArrival(site protocol.Site, o *offer) (err error) {
	const headBytes = max(mediatype.SniffBytes, position.HeadBytes)
	o.arrival, err = s.Catalog.Arrival(o.Next)
	if err != nil || o.arrival.Prefix < headBytes || o.Next.Size <= headBytes {
		return err
	}
	source := s.openOriginal(file{Content: o.Next, site: site}, nil)
	defer source.Close()
	o.head = make([]byte, headBytes)
	_, err = io.ReadFull(source, o.head)
	return err
}

// until calls done after each change to the catalog, until it holds or ctx ends.
func (s *Server) until(ctx context.Context, done func() bool) {
	for {
		changed := s.Catalog.Changed()
		if done() || ctx.Err() != nil {
			return
		}
		time.Sleep(lookEvery)
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func isPicture(name protocol.Path) bool {
	kind := mediatype.Of(name, false).Header[0]
	return kind == "image/jpeg" || kind == "image/png"
}

// takesPreview reports whether a request is for a picture to show. A browser also
// names pictures when it follows a link or saves one, but then names pages too.
func takesPreview(r *http.Request) bool {
	accept := r.Header["Accept"]
	return accepts(accept, "image/") && !accepts(accept, "text/html") && r.Header["Range"] == nil
}

// servePreview gives a name and an ETag of its own, and forbids storing, so that nothing can take a
// preview for the original later.
func servePreview(w http.ResponseWriter, o offer) {
	header := w.Header()
	header["Cache-Control"], header["X-Content-Type-Options"], header["Cache-Status"] = noStore, noSniff, missed
	header.Set("Content-Type", "image/jpeg")
	header.Set("Content-Length", strconv.Itoa(len(o.preview)))
	header.Set("Content-Disposition", mime.FormatMediaType("inline", map[string]string{"filename": path.Base(string(o.Path)) + ".preview.jpg"}))
	header["Etag"] = etag(sha256.Sum256(o.preview), "-preview")
	header.Set("Vary", "Accept")
	header.Set(freshnessHeader, "preview")
	_, _ = w.Write(o.preview) // A reader who has left needs no answer.
}
