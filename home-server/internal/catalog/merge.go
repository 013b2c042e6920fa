package catalog

import (
	"database/sql"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// placing is how an offer stands to what the catalog has.
type placing struct {
	// id is that of the entry with its version, if there is one, and same says that this is the offer's.
	id                  int64
	same, sealed, ready bool
	// These are of its path.
	latest, served        protocol.Version
	latestSealed, exposed bool
	// hidden is the resource's, and public says that readers may have its latest version.
	hidden, public bool
}

func place(q database.Querier, k key, o protocol.Offer) (p placing, err error) {
	err = q.QueryRow(`SELECT coalesce(e.id, 0),
			coalesce(e.path = ?2 AND e.private = ?5 AND (e.content IS NULL) = ?8 AND (?8 OR c.digest = ?6 AND c.size = ?7), FALSE),
			e.seal IS NOT NULL, coalesce(c.verified, TRUE), coalesce(l.epoch, 0), coalesce(l.counter, 0), coalesce(s.epoch, 0), coalesce(s.counter, 0),
			l.seal IS NOT NULL, coalesce(exposed, FALSE),
			coalesce(hidden, FALSE), coalesce(l.content IS NOT NULL AND NOT (l.private OR hidden), FALSE)
		FROM (SELECT 1) AS one LEFT JOIN entries e ON e.site = ?1 AND e.epoch = ?3 AND e.counter = ?4 LEFT JOIN contents c ON c.id = e.content
		LEFT JOIN resources r ON r.site = ?1 AND r.path = ?2 LEFT JOIN entries l ON l.id = latest LEFT JOIN entries s ON s.id = served`,
		k.site, k.path, o.Version.Epoch, o.Version.Counter, o.Private, o.Digest[:], o.Size, o.Deleted).
		Scan(&p.id, &p.same, &p.sealed, &p.ready, &p.latest.Epoch, &p.latest.Counter, &p.served.Epoch, &p.served.Counter, &p.latestSealed, &p.exposed,
			&p.hidden, &p.public)
	return p, err
}

// lacks reports whether readers would be better off with the offer's bytes.
func (p placing) lacks(o protocol.Offer) bool { return o.Version.Compare(p.served) > 0 }

// hasVoidLatest reports whether a mirror's latest entry of the path is from a barred device, and not sealed.
func (c *Catalog) hasVoidLatest(p placing, r protocol.Ruling) bool {
	return c.IsMirror() && p.latest.Counter != 0 && !p.latestSealed && voids(r, p.latest.Epoch)
}

func (c *Catalog) isNews(p placing, o protocol.Offer, r protocol.Ruling) bool {
	sealed := o.Seal != protocol.Signature{}
	switch {
	case p.id != 0 && !p.same:
		return false // A counter that was used twice, by an agent whose state was put back.
	case exposes(o) && !p.exposed, sealed && c.hasVoidLatest(p, r):
		return true
	case p.id == 0:
		return p.lacks(o)
	}
	return c.IsMirror() && !p.sealed && sealed || p.ready && p.lacks(o) && p.sealed
}

// credence is how sure a mirror can be that a proved entry is not outdated.
type credence int

const (
	// plausible is an entry that home may have yet to hear of.
	plausible credence = iota
	// vouched is one that home has sealed, or that the agent has announced here.
	vouched
	// suspect is one without a seal, although home has heard all up to its version. A later version may
	// have deleted it or made it private. Home tells no public mirror of that until it learns that the
	// name was public, so the entry is passed on but not served.
	suspect
)

func (c *Catalog) credenceOf(o protocol.Offer, terms protocol.SignedTerms) credence {
	switch {
	case !c.IsMirror():
		return plausible
	case o.Seal != protocol.Signature{}:
		return vouched
	case o.Version.Epoch == terms.Through.Epoch && o.Version.Counter <= terms.Through.Counter:
		return suspect
	}
	return plausible
}

// merge records a proved entry that may be here already, or be older than its path's latest.
func (c *Catalog) merge(tx *sql.Tx, folders folders, k key, o protocol.Offer, r protocol.Ruling, credence credence, changed func(key)) error {
	p, err := place(tx, k, o)
	if err != nil || p.id != 0 && !p.same {
		return err
	}
	if !c.IsMirror() {
		o.Seal = protocol.Signature{}
	}
	later := p.id == 0 && o.Version.Compare(p.latest) > 0
	switch {
	case c.hasVoidLatest(p, r):
		err = replaceVoid(tx, k, o, p, r)
	case later:
		err = addLatest(tx, folders, k, o)
	default:
		err = addEarlier(tx, k, o, p)
	}
	if err != nil {
		return err
	}
	hide := credence == suspect && later && !p.public && !o.Private && !o.Deleted
	if hide || credence == vouched && p.hidden && o.Version == p.latest {
		if _, err := tx.Exec(`UPDATE resources SET hidden = ? WHERE site = ? AND path = ?`, hide, k.site, k.path); err != nil {
			return err
		}
	}
	after, err := place(tx, k, o)
	if after != p {
		changed(k)
	}
	return err
}

// addEarlier completes what the catalog has of an entry that is no later than its path's latest.
func addEarlier(tx *sql.Tx, k key, o protocol.Offer, p placing) (err error) {
	now := time.Now().Unix()
	if p.id == 0 && p.lacks(o) {
		if p.id, p.ready, err = addEntry(tx, k.site, o); err == nil {
			_, err = tx.Exec(`UPDATE entries SET retired = ? WHERE id = ?`, now, p.id)
		}
	}
	if err == nil {
		_, err = tx.Exec(`UPDATE entries SET seal = ?2 WHERE id = ?1 AND ?3;
			UPDATE entries SET mirrored = ?4 WHERE id = ?1 AND ?5;
			UPDATE resources SET exposed = TRUE WHERE site = ?6 AND path = ?7 AND NOT exposed AND ?8`,
			p.id, o.Seal[:], o.Seal != protocol.Signature{}, now, o.Mirrored, k.site, k.path, exposes(o))
	}
	if err != nil || !p.ready || !p.lacks(o) {
		return err
	}
	return serve(tx, k, p.id)
}

// replaceVoid puts an offer in the place of a latest entry that is void, whichever is later.
func replaceVoid(tx *sql.Tx, k key, o protocol.Offer, p placing, r protocol.Ruling) (err error) {
	if p.id == 0 {
		if p.id, p.ready, err = addEntry(tx, k.site, o); err != nil {
			return err
		}
	}
	if err := addEarlier(tx, k, o, p); err != nil {
		return err
	}
	type entry struct {
		id, content int64
		epoch       protocol.Epoch
		sealed      bool
	}
	all, err := database.All(tx, func(e *entry) []any { return []any{&e.id, &e.content, &e.epoch, &e.sealed} },
		`SELECT id, coalesce(content, 0), epoch, seal IS NOT NULL FROM entries INDEXED BY entries_by_path WHERE site = ? AND path = ? ORDER BY epoch, counter`, k.site, k.path)
	var void []entry
	for _, e := range all {
		if !e.sealed && voids(r, e.epoch) {
			void = append(void, e)
		} else if err == nil {
			_, err = tx.Exec(`UPDATE resources SET latest = ?, hidden = FALSE WHERE site = ? AND path = ?`, e.id, k.site, k.path)
		}
	}
	for i := 0; i < len(void) && err == nil; i++ {
		err = dropEntry(tx, void[i].id, void[i].content)
	}
	return err
}
