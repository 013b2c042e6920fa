package lan

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/mediatype"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/incoming"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// InboxRoute is followed by an upload link's token.
	InboxRoute = "/_/add/"
	// leastCost is what a file takes of a link's room however small it is, which bounds their number.
	leastCost = 4096
	// silence ends an upload.
	silence = time.Minute
	// recheckEvery is how often an upload under way looks whether its link still holds.
	recheckEvery = 250 * time.Millisecond
)

// scriptedTypes could run scripts in the site's name. Maps and tracks are XML too, but no browser shows them.
var scriptedTypes = []string{"text/html", "text/javascript", "application/xml", "application/xhtml+xml", "image/svg+xml", "application/atom+xml", "application/rss+xml"}

// inbox returns a request's upload link. Unless that holds, it has answered.
func (s *Server) inbox(w http.ResponseWriter, r *http.Request) (inbox state.Inbox, holds bool) {
	w.Header().Set("Cache-Control", "no-store")
	inbox, err := s.Intake.State.Inbox(sha256.Sum256([]byte(chi.URLParam(r, "token"))))
	if err != nil {
		s.refuseUpload(w, err)
	}
	return inbox, err == nil
}

// refuseUpload tells the sender what to do, and nothing of what the folder holds.
func (s *Server) refuseUpload(w http.ResponseWriter, cause error) {
	noRoom, tooLarge := errors.AsType[state.NoRoomError](cause)
	switch {
	case errors.Is(cause, state.ErrNoInbox):
		http.Error(w, state.ErrNoInbox.Error()+": ask for a new one", http.StatusNotFound)
	case tooLarge:
		http.Error(w, noRoom.Error()+": ask for a new one", http.StatusRequestEntityTooLarge)
	case errors.Is(cause, incoming.ErrDiskFull):
		s.Log.Warn("cannot add a file from the local network, since the disk is full: free some space", "folder", s.Intake.Folder.Dir)
		http.Error(w, "the publisher's disk is full: try again once some space has been freed there", http.StatusInsufficientStorage)
	default:
		s.Log.Warn("cannot add a file from the local network", "cause", cause)
		http.Error(w, "it was not saved: try again, or under another name", http.StatusBadRequest)
	}
}

func (s *Server) serveInbox(w http.ResponseWriter, r *http.Request) {
	if inbox, holds := s.inbox(w, r); holds {
		pages.Inbox(w, inbox.Path, inbox.Room)
	}
}

func (s *Server) addFile(w http.ResponseWriter, r *http.Request) {
	inbox, holds := s.inbox(w, r)
	if !holds {
		return
	}
	_, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, InboxRoute), "/")
	wanted, err := protocol.ParsePath(string(inbox.Path) + "/" + name)
	kind, _, _ := strings.Cut(mediatype.Of(wanted, false).Header[0], ";")
	switch {
	case err != nil || strings.Contains(name, "/"):
		http.Error(w, "give the file a name without a slash, a backslash or a leading dot", http.StatusBadRequest)
		return
	case slices.Contains(scriptedTypes, kind):
		http.Error(w, "web pages and scripts cannot be added this way: put it in a zip file", http.StatusUnsupportedMediaType)
		return
	case r.ContentLength < 0:
		http.Error(w, "an upload needs a Content-Length", http.StatusLengthRequired)
		return
	}
	body, stop := s.whileLinkHolds(inbox.Digest, w, r)
	receiver := incoming.Receiver{Folder: s.Intake.Folder, State: s.Intake.State}
	added, err := receiver.Add(incoming.File{Path: wanted, Content: body, Inbox: &inbox.Digest, Cost: max(r.ContentLength, leastCost),
		Choose: func() (protocol.Path, error) { return vacantPath(receiver, wanted) }})
	stop()
	if err != nil {
		s.refuseUpload(w, err)
		return
	}
	s.Log.Info("added from the local network", "path", added)
	w.WriteHeader(http.StatusCreated)
}

// vacantPath numbers a name that is taken, here or at home. Phones call every picture
// image.jpg, and a refusal would tell what the folder holds.
func vacantPath(receiver incoming.Receiver, wanted protocol.Path) (protocol.Path, error) {
	extension := path.Ext(string(wanted))
	stem := strings.TrimSuffix(string(wanted), extension)
	inherited, err := receiver.State.Inherited()
	if err != nil {
		return "", err
	}
	// The names of an earlier device's files are unknown here, but none holds the present time.
	if inherited > 0 {
		stem += " " + time.Now().UTC().Format(pages.RecordingTime)
	}
	candidate := protocol.Path(stem + extension)
	for n := 2; ; n++ {
		taken, err := receiver.Taken(candidate)
		if err != nil || !taken {
			return candidate, err
		}
		candidate = protocol.Path(fmt.Sprintf("%s (%d)%s", stem, n, extension))
	}
}

// whileLinkHolds returns a request's body, which fails with state.ErrNoInbox soon after
// the upload link has ended, even if nothing more is sent. Call stop after use.
func (s *Server) whileLinkHolds(digest protocol.Digest, w http.ResponseWriter, r *http.Request) (body io.Reader, stop func()) {
	ctx, end := context.WithCancelCause(context.WithoutCancel(r.Context()))
	control := http.NewResponseController(w)
	var watching sync.WaitGroup
	watching.Go(func() {
		for ctx.Err() == nil {
			if _, err := s.Intake.State.Inbox(digest); errors.Is(err, state.ErrNoInbox) {
				end(err)
				_ = control.SetReadDeadline(time.Now()) // This ends a read that is waiting.
			}
			backoff.Sleep(ctx, recheckEvery)
		}
	})
	return uploadBody{ctx, r.Body, control}, func() {
		end(nil)
		watching.Wait()
	}
}

// uploadBody gives each read its own time, and fails with the cause of ctx once that has ended.
type uploadBody struct {
	ctx     context.Context
	body    io.Reader
	control *http.ResponseController
}

func (u uploadBody) Read(data []byte) (n int, err error) {
	_ = u.control.SetReadDeadline(time.Now().Add(silence)) // Every connection here has deadlines.
	if u.ctx.Err() == nil {
		n, err = u.body.Read(data)
	}
	if u.ctx.Err() != nil {
		return 0, context.Cause(u.ctx)
	}
	return n, err
}
