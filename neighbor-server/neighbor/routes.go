package neighbor

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/internal/member"
	"github.com/fieldcast/fieldcast/internal/metrics"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/internal/rtc"
	"github.com/fieldcast/fieldcast/protocol"
)

func (s *server) routes() chi.Router {
	router := chi.NewRouter()
	router.Use(middleware.GetHead)
	// A neighbor does not know which sites are listed, and home has the pages that may be indexed.
	router.Use(middleware.SetHeader("X-Robots-Tag", "noindex"))
	router.Get("/_/health", s.health)
	router.Handle("/_/assets/*", pages.Assets())
	s.relay.Routes(router)
	return router
}

func (s *server) peerRoutes(identity member.Member) chi.Router {
	router := s.routes()
	router.Get(rtc.EchoRoute, s.echo)
	router.Get(protocol.ControlRoute,
		s.relay.Peers(channel.Acceptor{Random: s.Random, Identity: identity.Identity(), Home: identity.Home.Key}))
	return router
}

func (s *server) health(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if !s.joined.Load() {
		http.Error(w, "not yet joined: the home server cannot be reached", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

func (s *server) figures(report metrics.Report) error {
	sites, viewers := s.relay.Counts()
	report("home_connected", "Whether this neighbor is connected to home.", metrics.Flag(s.withHome.Load()), nil)
	report("live_sites", "Sites that it knows to be live in public.", int64(sites), nil)
	report("viewers", "Viewers of streams.", int64(viewers), nil)
	report("viewers_limit", "The value of --max-viewers.", int64(s.MaxViewers), nil)
	report("refusals_total", "Peers and clients that were turned away.", s.relay.Limits.Refusals(), nil)
	return nil
}

func (s *server) echo(w http.ResponseWriter, r *http.Request) {
	if s.port == nil {
		http.Error(w, "this neighbor carries only feeds", http.StatusNotImplemented)
	} else if s.relay.Limits.Afford(w, r) {
		ctx, release := context.WithTimeout(r.Context(), 10*time.Second)
		defer release()
		s.port.Echo(ctx, rand.Text(), func(echo rtc.Echo) {
			w.Header().Set("X-Accel-Buffering", "no")
			_, _ = json.NewEncoder(w).Encode(echo), http.NewResponseController(w).Flush() // A client who has left ends ctx.
		})
	}
}
