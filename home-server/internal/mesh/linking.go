package mesh

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/home-server/internal/outage"
	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/channel"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// headStart is how long a peer is tried before the next in its order is tried too.
	headStart = time.Second
	// A peer that is out of reach is tried after firstRetry, doubling to lastRetry, or for home to homeRetry.
	firstRetry, homeRetry, lastRetry = 250 * time.Millisecond, 10 * time.Second, 30 * time.Second
	// A link that ends sooner than settled counts as a failure.
	settled = 2 * time.Second
	// reviewEvery is how often links and errands are looked at without any news.
	reviewEvery = 5 * time.Second
)

// attempt is how dialling one peer stands.
type attempt struct {
	// began is zero unless a dial, or the link that it has made, is under way.
	began, retry time.Time
	pause        time.Duration
	said         string
}

type ending struct {
	peer protocol.Mirror
	// linked is how long the link lasted.
	linked time.Duration
	cause  error
}

// linker is owned by keepLinked.
type linker struct {
	*Mesh
	attempts map[protocol.Key]*attempt
	ended    chan ending
	dialling sync.WaitGroup
}

func (m *Mesh) keepLinked(ctx context.Context) {
	k := &linker{Mesh: m, attempts: map[protocol.Key]*attempt{}, ended: make(chan ending)}
	defer k.dialling.Wait()
	for stale := false; ctx.Err() == nil; {
		var due <-chan time.Time
		if stale = stale && !k.reloaded(); stale {
			due = time.After(time.Second)
		} else if m.Catalog.IsMirror() || len(m.mirrors()) > 0 || !m.idle.Load() {
			due = time.After(k.plan(ctx))
		}
		select {
		case <-m.reload:
			stale = true
		case e := <-k.ended:
			k.rest(e)
		case <-m.replan:
		case <-due:
		case <-ctx.Done():
		}
	}
}

func (k *linker) reloaded() bool {
	err := k.loadRoster()
	if err != nil && !errors.Is(err, outage.ErrAway) {
		k.Log.Error("cannot read the mirrors", "error", err)
	}
	return err == nil
}

// plan dials the peers that are wanted, lets go of the others, and returns when to look again.
func (k *linker) plan(ctx context.Context) (wait time.Duration) {
	if refusal := k.Catalog.Rulings.Bars(k.Catalog.Own); refusal != nil && k.Catalog.IsMirror() {
		k.bar(refusal)
	}
	links := k.linksFor("")
	if refusal := k.Barred(); refusal != nil {
		for _, l := range links {
			l.stop(refusal)
		}
		return lastRetry
	}
	now := time.Now()
	linked, accepted, chosen := map[protocol.Key]bool{}, map[protocol.Key]bool{}, map[protocol.Key]bool{}
	for _, l := range links {
		key := l.peer.Grant.Key
		linked[key], accepted[key] = true, accepted[key] || !l.dialled()
	}
	wait = reviewEvery
	for _, order := range k.candidates(now) {
		for _, peer := range order {
			key := peer.Grant.Key
			if chosen[key] {
				continue
			}
			if chosen[key] = linked[key]; !chosen[key] {
				var again time.Duration
				chosen[key], again = k.try(ctx, peer.Mirror, now)
				wait = min(wait, again)
			}
			if chosen[key] {
				break
			}
		}
	}
	for _, l := range links {
		key := l.peer.Grant.Key
		// Of two that have dialled each other at once, the one with the greater key gives way.
		spare := l.dialled() && (!chosen[key] || accepted[key] && keyNumber(k.Catalog.Own.Key) > keyNumber(key))
		if refusal := k.Catalog.Rulings.Bars(l.peer.Grant); refusal != nil {
			l.stop(refusal)
		} else if spare && l.quiet() {
			l.stop(errSpare)
		}
	}
	k.review(now)
	return wait
}

// candidates returns the orders of peers, in each of which this server wants a link to the first that answers.
func (k *linker) candidates(now time.Time) [][]ranked {
	own := k.Own
	own.Grant = k.Catalog.Own
	if !k.Catalog.IsMirror() {
		return orders(own, k.mirrors(), now)
	}
	home := protocol.Mirror{Grant: protocol.HomeGrant(k.Catalog.Home), URLs: k.Home.URLs}
	all := orders(own, append(slices.Clip(k.mirrors()), home), now)
	if k.owing.Load() {
		// Only home can say that it has a file.
		all = append(all, []ranked{{Mirror: &home}})
	}
	return all
}

var errSpare = errors.New("other links will do")

// try dials a peer if that is due. It reports whether to wait for this one alone.
func (k *linker) try(ctx context.Context, peer *protocol.Mirror, now time.Time) (hopeful bool, again time.Duration) {
	a := k.attempts[peer.Grant.Key]
	if a == nil {
		a = &attempt{}
		k.attempts[peer.Grant.Key] = a
	}
	if a.began.IsZero() {
		if now.Before(a.retry) {
			return false, a.retry.Sub(now)
		}
		a.began = now
		k.dialling.Go(func() {
			select {
			case k.ended <- k.dial(ctx, *peer):
			case <-ctx.Done():
			}
		})
	}
	if left := a.began.Add(headStart).Sub(now); a.pause == 0 && left > 0 {
		return true, left
	}
	return false, reviewEvery
}

func (k *linker) dial(ctx context.Context, peer protocol.Mirror) ending {
	conn, err := k.Dialer.Dial(ctx, channel.Server{URLs: peer.URLs, Key: peer.Grant.Key}, k.Catalog.Own)
	if err != nil {
		return ending{peer, 0, err}
	}
	_, leave, err := k.Enter(conn, peer.Grant)
	if err != nil {
		conn.Close(err)
		return ending{peer, 0, err}
	}
	defer leave()
	began := time.Now()
	k.Log.Info("linked", "role", peer.Grant.Role, "name", peer.Grant.Name, "url", conn.URL)
	err = k.serve(conn, peer.Grant)
	return ending{peer, time.Since(began), err}
}

func (k *linker) rest(e ending) {
	a, limit, home := k.attempts[e.peer.Grant.Key], lastRetry, e.peer.Grant.Role == protocol.RoleHome
	if home {
		limit = homeRetry
	}
	if a.began, a.pause = (time.Time{}), min(max(2*a.pause, firstRetry), limit); e.linked >= settled || errors.Is(e.cause, errSpare) {
		a.pause, a.said = 0, ""
	}
	a.retry = time.Now().Add(backoff.Jitter(k.Dialer.Random, a.pause))
	level, code := slog.LevelInfo, protocol.CodeOf(e.cause)
	if home && !errors.Is(e.cause, errSpare) {
		level = slog.LevelWarn
	}
	if home && (code == protocol.CodeRevoked || code == protocol.CodeFenced) {
		k.bar(e.cause)
	}
	if said := e.cause.Error(); said != a.said {
		a.said = said
		k.Log.Log(context.Background(), level, "not linked", "role", e.peer.Grant.Role, "name", e.peer.Grant.Name, "cause", e.cause)
	}
}
