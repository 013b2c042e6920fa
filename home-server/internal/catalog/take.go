package catalog

import (
	"database/sql"
	"errors"

	"github.com/fieldcast/fieldcast/protocol"
)

// Taken is what has come of a peer's offers.
type Taken struct {
	// Lacking are the versions whose bytes this server should ask for.
	Lacking []protocol.Entry
	// Withdrawn are the paths that have been withdrawn by a device that is now barred.
	Withdrawn []protocol.Path
	// Doubt is the cause for which one of the offers was passed over.
	Doubt error
}

// Take records what is new and proved among a peer's offers and withdrawals.
func (c *Catalog) Take(m *protocol.IHave, trusted bool) (t Taken, err error) {
	if max(len(m.Offers), len(m.Withdrawals), len(m.Grants)) > protocol.MaxEntries {
		return t, protocol.Errorf(protocol.CodeTooLarge, "an IHAVE holds at most %d offers, and as many withdrawals", protocol.MaxEntries)
	}
	for _, g := range m.Grants {
		if err := c.learnSite(m.Site, g); err != nil {
			return t, err
		}
	}
	news, held, err := c.sift(m, trusted, &t)
	if err != nil {
		return t, err
	}
	if len(news.Offers)+len(news.Withdrawals) > 0 {
		err := c.publish(m.Site, func(tx *sql.Tx, changed func(key)) error { return c.takeNews(tx, news, &t, changed) })
		if err != nil {
			return t, err
		}
	}
	for _, o := range held {
		p, err := place(c.db, key{m.Site, o.Path}, o)
		if err != nil {
			return t, err
		}
		if p.same && p.lacks(o) && (p.public || c.Trusted()) {
			t.Lacking = append(t.Lacking, o.Entry)
		}
	}
	return t, nil
}

// learnSite records a grant that a peer says is of a site.
func (c *Catalog) learnSite(site protocol.Site, g protocol.Grant) error {
	if g.Verify(c.Home) != nil || g.Role != protocol.RoleSite || g.Site() != site {
		return protocol.Errorf(protocol.CodeBadSignature, "a grant that a peer has sent is not home's, for %s", site)
	}
	return c.learn(g)
}

// sift returns what is new and proved in m, and the offers whose bytes may be of use. Most offers are
// echoes of what is here already, and are spared the checks and the writer.
func (c *Catalog) sift(m *protocol.IHave, trusted bool, t *Taken) (news *protocol.IHave, held []protocol.Offer, err error) {
	r, err := ruling(c.db, protocol.RoleSite, protocol.Name(m.Site))
	if err != nil {
		return nil, nil, err
	}
	news = &protocol.IHave{Site: m.Site}
	for _, o := range m.Offers {
		o.Exposed = o.Exposed || !trusted
		o.Mirrored = false
		p, err := place(c.db, key{m.Site, o.Path}, o)
		if err != nil {
			return nil, nil, err
		}
		if c.isNews(p, o, r) {
			if err := m.Verify(o, c.Home); err != nil {
				t.Doubt = err
				continue
			}
			news.Offers = append(news.Offers, o)
		}
		if o.Held && !o.Deleted && (trusted || !o.Private) && p.lacks(o) {
			held = append(held, o)
		}
	}
	for _, w := range m.Withdrawals {
		w.Exposed = w.Exposed || !trusted
		isNew, err := c.isNewWithdrawal(c.db, m.Site, w)
		if err != nil {
			return nil, nil, err
		}
		if !isNew {
			continue
		}
		if err := m.VerifyWithdrawal(w, c.Home); err != nil {
			t.Doubt = err
			continue
		}
		news.Withdrawals = append(news.Withdrawals, w)
	}
	return news, held, nil
}

func (c *Catalog) takeNews(tx *sql.Tx, news *protocol.IHave, t *Taken, changed func(key)) error {
	site := news.Site
	r, err := ruling(tx, protocol.RoleSite, protocol.Name(site))
	if err != nil {
		return err
	}
	before, err := census(tx, site)
	if err != nil || r.Down || before.held && c.IsMirror() {
		return err
	}
	terms, err := loadTerms(tx, site)
	if err != nil {
		return err
	}
	var paths []protocol.Path
	folders := newFolders(tx)
	for _, o := range news.Offers {
		if o.Seal == (protocol.Signature{}) && voids(r, o.Version.Epoch) {
			t.Doubt = protocol.Errorf(protocol.CodeFenced, "version %s of %s is from a device that is revoked or replaced", o.Version, o.Path)
			continue
		}
		if err := c.merge(tx, folders, key{site, o.Path}, o, r, c.credenceOf(o, terms.Signed), changed); err != nil {
			return err
		}
		paths = append(paths, o.Path)
	}
	for _, w := range news.Withdrawals {
		added, err := c.addWithdrawal(tx, site, w)
		if err != nil {
			return err
		}
		if !added {
			continue
		}
		paths = append(paths, w.Path)
		changed(key{site, w.Path})
		if !w.Cancelled && voids(r, w.Version.Epoch) {
			t.Withdrawn = append(t.Withdrawn, w.Path)
		}
	}
	if err := errors.Join(c.applyWithdrawals(tx, site, paths), before.checkGrowth(tx, site), folders.save()); err != nil {
		return err
	}
	t.Withdrawn, err = withdrawnAmong(tx, site, t.Withdrawn)
	return err
}
