package lan

import (
	"context"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	freshnessHeader = "Fieldcast-Freshness"
	// scanPatience is how long a reader waits for the agent to judge a file that has changed.
	scanPatience = 3 * time.Second
)

var errDoubt = errors.New("what is private is in doubt")

// view is the folder as readers may see it: what the state has as public, and the rules still allow.
type view struct {
	*Server
	rules *folder.Rules
}

func (s *Server) view() (view, error) {
	rules := s.Intake.Rules()
	if rules == nil {
		return view{}, errDoubt
	}
	return view{s, rules}, nil
}

func (v view) allows(file state.File) bool {
	return !v.rules.IsPrivate(file.Name) && !v.rules.IsIgnored(file.Name)
}

// find returns a file without a path if there is none.
func (v view) find(name string) (state.File, error) {
	found, err := v.Intake.State.Public(protocol.Path(name))
	if len(found) == 0 || !v.allows(found[0]) {
		return state.File{}, err
	}
	return found[0], err
}

// serve takes the part of a request's path after the site's name and a slash.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, rest string) error {
	v, err := s.view()
	if err != nil {
		return err
	}
	text, isFolder := strings.CutSuffix("/"+rest, "/")
	within, malformed := protocol.ParsePath(strings.TrimPrefix(text, "/"))
	if malformed != nil && rest != "" {
		notFound(w, r)
		return nil
	}
	name := string(within)
	if isFolder {
		name = path.Join(name, "index.html")
	}
	switch file, err := v.find(name); {
	case err != nil:
		return err
	case file.Path != "":
		return v.serveFile(w, r, file)
	}
	switch items, err := v.children(string(within), "", 1); {
	case err != nil:
		return err
	case len(items) == 0 && within != "":
		notFound(w, r)
	case !isFolder:
		http.Redirect(w, r, r.URL.EscapedPath()+"/", http.StatusFound)
	default:
		return v.serveListing(w, r, string(within))
	}
	return nil
}

// serveFile waits a little for the agent to judge a file that has changed.
func (v view) serveFile(w http.ResponseWriter, r *http.Request, found state.File) error {
	ctx, cancel := context.WithTimeout(r.Context(), scanPatience)
	defer cancel()
	for {
		_, changed := v.Intake.View()
		file, err := v.openAt(ctx, found.Path)
		switch {
		case err == nil:
			defer file.close()
			return file.serve(w, r)
		case errors.Is(err, errGone):
			notFound(w, r)
			return nil
		case !errors.Is(err, folder.ErrChanged):
			return err
		}
		v.Intake.Look(found.Path)
		select {
		case <-changed:
		case <-ctx.Done():
			beingChecked(w)
			return nil
		}
	}
}

func beingChecked(w http.ResponseWriter) {
	pages.Later(w, "One moment", "This file has just changed, and is shown once the publisher's computer has checked it. This page tries again by itself.")
}

// openAt goes by the rules and the state as they are now.
func (s *Server) openAt(ctx context.Context, name protocol.Path) (*judged, error) {
	v, err := s.view()
	if err != nil {
		return nil, err
	}
	found, err := v.find(string(name))
	if err != nil {
		return nil, err
	}
	if found.Path == "" {
		return nil, errGone
	}
	return v.open(ctx, found)
}
