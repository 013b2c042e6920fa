package mesh

import (
	"context"
	"maps"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/protocol"
)

// A mirror looks for what it must erase after each change, but at most every erasePause. It looks
// every eraseEvery in any case, since replaced versions fall due without a change.
const erasePause, eraseEvery = 2 * time.Second, 30 * time.Second

// keepErasing runs on a mirror until ctx ends. It also keeps owing up to date.
func (m *Mesh) keepErasing(ctx context.Context) {
	var warned map[protocol.Site]int
	for ctx.Err() == nil {
		changed := m.Catalog.Changed()
		done, err := m.erase(ctx)
		if err == nil {
			warned, err = m.reviewOwed(warned)
		}
		if err != nil {
			m.Log.Error("cannot erase what this mirror may not keep", "error", err)
		}
		backoff.Sleep(ctx, erasePause)
		if !done && err == nil {
			continue
		}
		select {
		case <-changed:
		case <-time.After(eraseEvery):
		case <-ctx.Done():
		}
	}
}

// erase reports whether all traces are gone too.
func (m *Mesh) erase(ctx context.Context) (done bool, err error) {
	for more := true; more && ctx.Err() == nil; {
		more, err = m.Catalog.Erase()
		if err != nil {
			return false, err
		}
	}
	return m.Catalog.RemoveTraces()
}

// reviewOwed notes whether anything is owed to home. A barred mirror cannot hand that on, so it
// tells its operator, unless it has warned of the same.
func (m *Mesh) reviewOwed(warned map[protocol.Site]int) (map[protocol.Site]int, error) {
	owed, err := m.Catalog.OwedCounts()
	if err != nil {
		return warned, err
	}
	owing := len(owed) > 0
	if m.owing.Swap(owing) != owing {
		m.replan.Wake()
	}
	if m.Barred() == nil || maps.Equal(owed, warned) {
		return warned, nil
	}
	for site, files := range owed {
		m.Log.Error("kept files that home may lack, and does not serve them: start with a new invite to hand them on, or delete the data directory",
			"site", site, "files", files)
	}
	return owed, nil
}

// Barred returns why this mirror takes nothing, once it has heard that it is revoked or replaced.
func (m *Mesh) Barred() error {
	if refusal := m.refusal.Load(); refusal != nil {
		return refusal
	}
	return nil
}

// bar takes this mirror out of the mesh, and has it erase its sites.
func (m *Mesh) bar(cause error) {
	if m.Barred() != nil {
		return
	}
	if err := m.Catalog.Bar(cause.Error()); err != nil {
		m.Log.Error("cannot record that this mirror is barred", "error", err)
		return
	}
	m.refuse(cause.Error())
}

func (m *Mesh) refuse(reason string) {
	m.refusal.Store(protocol.Errorf(protocol.CodeForbidden, "this mirror takes nothing: %s", reason))
	m.Log.Error("this mirror serves nothing, and erases its sites, until it is started with a new invite", "cause", reason)
}
