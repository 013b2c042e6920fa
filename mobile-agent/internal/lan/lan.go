// Package lan serves what is public straight to the local network, with home's pages at
// home's paths. It has none of the console's routes.
package lan

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/fieldcast/fieldcast/internal/clients"
	"github.com/fieldcast/fieldcast/internal/network"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/internal/serve"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/intake"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/live"
	"github.com/fieldcast/fieldcast/protocol"
)

// Config says what is served, and where.
type Config struct {
	Network network.Network
	Listen  string
	Site    protocol.Site
	Intake  *intake.Intake
	Live    *live.Live
	Log     *slog.Logger
}

// Server must be closed after use.
type Server struct {
	Config
	// URL is its root, without a final slash.
	URL      string
	listener net.Listener
	nearby   *live.Nearby
	limits   *clients.Limits
	small    caches
}

// Listen binds the address, and a free port on the same host for media.
func Listen(config Config) (_ *Server, err error) {
	s := &Server{Config: config}
	if s.limits, err = (clients.Flags{Crowd: 100}).Limits(config.Log); err != nil {
		return nil, err
	}
	if s.listener, err = serve.Listen(config.Network, config.Listen, "--lan"); err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(config.Listen)
	port, err := rtc.Listen(net.JoinHostPort(host, "0"), rtc.Public{})
	if err != nil {
		_ = s.listener.Close()
		return nil, serve.ListenError(err, config.Listen, "--lan")
	}
	// Colleagues have a private address, even if this computer also has a public one.
	urls := serve.URLs("", "http", s.listener.Addr())
	s.URL, s.nearby = urls[max(slices.IndexFunc(urls[:len(urls)-1], serve.Private), 0)], config.Live.Nearby(port)
	config.Log.Info("serving the local network", "url", s.URL, "media", port.Addr())
	return s, nil
}

// Close may be called whether or not Run was.
func (s *Server) Close() {
	_ = s.listener.Close()
	s.nearby.Close()
}

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	router := chi.NewRouter()
	router.Use(middleware.GetHead)
	// Search engines belong at home, which knows whether the site is listed.
	router.Use(withHeader(pages.NoIndex))
	router.NotFound(notFound)
	router.Handle("/_/assets/*", pages.Assets())
	s.nearby.Routes(router, s.recordings)
	// The site's scripts have this origin, so the page that holds an upload link's token must not.
	inbox := router.With(withHeader(pages.Sandbox))
	inbox.Get(InboxRoute+"{token}/", s.serveInbox)
	inbox.Options(InboxRoute+"{token}/*", pages.Preflight)
	inbox.Put(InboxRoute+"{token}/*", s.addFile)
	root := "/" + string(s.Site)
	for _, short := range []string{"/", root} {
		router.Get(short, http.RedirectHandler(root+"/", http.StatusFound).ServeHTTP)
	}
	router.Get(root+"/*", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		switch err := s.serve(w, r, strings.TrimPrefix(r.URL.Path, root+"/")); {
		case errors.Is(err, errDoubt):
			pages.Later(w, "One moment", "The publisher's settings are changing, or need mending.")
		case err != nil:
			s.Log.Warn("cannot serve the local network", "cause", err)
			pages.Notice(w, http.StatusInternalServerError, "Cannot be read", "The publisher's computer could not read this.")
		}
	})
	return serve.HTTP(ctx, s.limits.Listener(s.listener), s.limits.Handler(router), s.Log)
}

// withHeader returns middleware that applies set to the header of each response.
func withHeader(set func(http.Header)) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			set(w.Header())
			next.ServeHTTP(w, r)
		})
	}
}

func notFound(w http.ResponseWriter, _ *http.Request) {
	pages.Notice(w, http.StatusNotFound, "Not found", "Nothing is published at this address.")
}
