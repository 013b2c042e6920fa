package home

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/outage"
	"github.com/fieldcast/fieldcast/home-server/internal/pairing"
	"github.com/fieldcast/fieldcast/internal/backoff"
)

// doChores does them every second. That bounds the reads that a crash forgets, and the time
// until an operator's command takes effect.
func (p parts) doChores(ctx context.Context) {
	for ; ctx.Err() == nil; backoff.Sleep(ctx, time.Second) {
		acts, err := p.Catalog.FollowActs()
		for _, act := range acts {
			p.Log.Info(act.What, "by", "operator", "at", time.Unix(act.Time, 0), "name", act.Name, "detail", act.Detail)
		}
		if err = errors.Join(err, p.Catalog.SaveReads(), p.Catalog.SaveRun()); err != nil && !errors.Is(err, outage.ErrAway) {
			p.Log.Error("cannot use the catalog", "error", err)
		}
	}
}

// keep renews the mark beside the content until ctx ends, and notices when a full disk has room again.
// It returns as soon as the catalog no longer belongs to the content, since the server must not go on.
func (s stores) keep(ctx context.Context, room *fullDisk, log *slog.Logger) error {
	every := time.Second
	if s.database != nil {
		// Each request to a bucket may cost money.
		every = 10 * time.Second
	}
	failing := false
	for backoff.Sleep(ctx, every); ctx.Err() == nil; backoff.Sleep(ctx, every) {
		if s.database == nil {
			reserve{room.data, log}.review()
		}
		err := s.pair.Mark()
		if err == nil && s.database != nil {
			// A database can be put back to an earlier time under a node that is idle.
			err = s.catalog.Marked()
		}
		if pairing.ProblemOf(err) != pairing.NoProblem {
			return err
		}
		if err != nil && !failing && ctx.Err() == nil && !errors.Is(err, outage.ErrAway) {
			log.Error("cannot renew the mark beside the content", "error", err)
		}
		failing = err != nil
		room.review(s.pair.Renew)
	}
	return nil
}
