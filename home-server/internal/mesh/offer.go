package mesh

import (
	"slices"
	"time"

	"github.com/fieldcast/fieldcast/internal/wakeup"
	"github.com/fieldcast/fieldcast/protocol"
)

const (
	// offeredAtOnce paths have at most protocol.MaxEntries versions between them.
	offeredAtOnce = protocol.MaxEntries / 2
	// mostRemembered bounds the memory of what has been said on a link.
	mostRemembered = 10_000
)

// offers is what a link has yet to tell. link.mu guards it.
type offers struct {
	dirty map[protocol.Site]map[protocol.Path]bool
	// again are the sites to compare anew, and compared says that the first comparison is over.
	again    map[protocol.Site]bool
	compared bool
	// presence waits for the offers before it. So a peer that hears of an agent has heard all that it said.
	presence map[protocol.Site]protocol.Pulse
	news     wakeup.Call
	// common is what either side has lately offered, and need not be told.
	common map[offered]marks
	// dirtyTerms are the sites whose terms may have changed, and commonTerms has the last that either side sent.
	dirtyTerms  map[protocol.Site]bool
	commonTerms map[protocol.Site]protocol.Terms
}

type offered struct {
	site    protocol.Site
	version protocol.Version
}

type marks struct{ held, sealed, exposed bool }

func newOffers() offers {
	return offers{dirty: map[protocol.Site]map[protocol.Path]bool{}, again: map[protocol.Site]bool{},
		presence: map[protocol.Site]protocol.Pulse{}, news: wakeup.New(), common: map[offered]marks{},
		dirtyTerms: map[protocol.Site]bool{}, commonTerms: map[protocol.Site]protocol.Terms{}}
}

func (l *link) offer(site protocol.Site, paths []protocol.Path) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dirtyTerms[site] = true
	for _, path := range paths {
		if path == "" {
			l.again[site] = true
			continue
		}
		if l.dirty[site] == nil {
			l.dirty[site] = map[protocol.Path]bool{}
		}
		l.dirty[site][path] = true
	}
	l.news.Wake()
}

// offerAgain is for paths in which the peer is known to differ, whatever it has been told.
func (l *link) offerAgain(site protocol.Site, paths []protocol.Path) {
	if len(paths) > 0 {
		l.mu.Lock()
		clear(l.common)
		l.mu.Unlock()
		l.offer(site, paths)
	}
}

func (l *link) wasCompared() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.compared = true
	l.news.Wake()
}

// remember reports whether an offer adds to what both sides know. The caller holds l.mu.
func (l *link) remember(site protocol.Site, o protocol.Offer) (news bool) {
	if len(l.common) >= mostRemembered {
		clear(l.common)
	}
	key := offered{site, o.Version}
	old, known := l.common[key]
	l.common[key] = marks{old.held || o.Held, old.sealed || o.Seal != protocol.Signature{}, old.exposed || o.Exposed}
	return !known || l.common[key] != old
}

func (l *link) keepOffering() (err error) {
	for err == nil {
		if task := l.nextTask(); task != nil {
			err = task()
			continue
		}
		select {
		case <-l.news:
		case <-l.ctx.Done():
			return nil
		}
	}
	return err
}

func (l *link) nextTask() func() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Terms go first: they may withhold what the offers would otherwise publish.
	for site := range l.dirtyTerms {
		delete(l.dirtyTerms, site)
		if site == "" {
			return l.offerAllTerms
		}
		return func() error { return l.tellTerms(site) }
	}
	for site, dirty := range l.dirty {
		var paths []protocol.Path
		for path := range dirty {
			if delete(dirty, path); len(dirty) == 0 {
				delete(l.dirty, site)
			}
			if paths = append(paths, path); len(paths) == offeredAtOnce {
				break
			}
		}
		return func() error { return l.tellOf(site, paths) }
	}
	if !l.compared {
		return nil
	}
	for site := range l.again {
		delete(l.again, site)
		return func() error {
			l.comparing.Lock()
			defer l.comparing.Unlock()
			return l.begin(site)
		}
	}
	m := &protocol.Pulses{}
	for site, pulse := range l.presence {
		delete(l.presence, site)
		if m.Pulses = append(m.Pulses, pulse); len(m.Pulses) == protocol.MaxEntries {
			break
		}
	}
	if m.Pulses == nil {
		return nil
	}
	return func() error { return l.conn.SendBulk(m) }
}

func (l *link) tellOf(site protocol.Site, paths []protocol.Path) error {
	m, err := l.Catalog.Offers(site, l.trusted, paths)
	if err != nil {
		return err
	}
	// A peer may have erased a file that was withdrawn, so it hears of that again whatever it has known.
	withdrawn := map[protocol.Path]bool{}
	for _, w := range m.Withdrawals {
		withdrawn[w.Path] = true
	}
	l.mu.Lock()
	m.Offers = slices.DeleteFunc(m.Offers, func(o protocol.Offer) bool { return !l.remember(site, o) && !withdrawn[o.Path] })
	empty := len(m.Offers)+len(m.Withdrawals) == 0
	if !empty {
		l.busy = time.Now()
	}
	l.mu.Unlock()
	if empty {
		return nil
	}
	return l.conn.SendBulk(m)
}

func (l *link) take(m *protocol.IHave) error {
	if !l.shares(m.Site) {
		return errNotShared(m.Site)
	}
	l.mu.Lock()
	l.busy = time.Now()
	for _, o := range m.Offers {
		l.remember(m.Site, o)
	}
	l.mu.Unlock()
	// Unlocated lets readers have a file unchecked while it arrives, and it is not signed.
	for i := range m.Offers {
		m.Offers[i].Unlocated = m.Offers[i].Unlocated && l.peer.Grant.Trusted
	}
	taken, err := l.Catalog.Take(m, l.trusted || m.Handover && !l.Catalog.IsMirror())
	if taken.Doubt != nil && !l.doubted {
		l.doubted = true
		l.Log.Warn("passed over an offer", "from", l.peer.Grant.Name, "site", m.Site, "cause", taken.Doubt)
	}
	if err != nil {
		return err
	}
	if len(taken.Withdrawn) > 0 {
		l.Log.Warn("a device that is now revoked or replaced had deleted files or made them private, so they are no longer served: "+
			"see `home-server status SITE`", "site", m.Site, "files", len(taken.Withdrawn), "from", l.peer.Grant.Name)
	}
	l.want(m.Site, taken.Lacking)
	return nil
}
