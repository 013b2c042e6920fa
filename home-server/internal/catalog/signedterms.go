package catalog

import (
	"database/sql"
	"errors"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// SignedTerms returns what this server passes on about how a site is to be served.
func (c *Catalog) SignedTerms(site protocol.Site) (protocol.Terms, error) {
	return loadTerms(c.db, site)
}

func loadTerms(q database.Querier, site protocol.Site) (protocol.Terms, error) {
	t := protocol.Terms{Site: site}
	err := q.QueryRow(`SELECT serial, t.epoch, counter, listed, positions, t.signature, no_positions_epoch, no_positions_counter, g.key, g.signature
		FROM signed_terms t LEFT JOIN grants g ON role = 'site' AND name = site AND g.epoch = no_positions_epoch WHERE site = ?`, site).
		Scan(&t.Signed.Serial, &t.Signed.Through.Epoch, &t.Signed.Through.Counter, &t.Signed.Listed, &t.Signed.Positions,
			database.Into(t.Signed.Signature[:]), &t.NoPositions.Epoch, &t.NoPositions.Counter,
			database.Into(t.Grant.Key[:]), database.Into(t.Grant.Signature[:]))
	if errors.Is(err, sql.ErrNoRows) {
		return t, nil
	}
	if t.NoPositions.Epoch != 0 {
		t.Grant.Role = protocol.RoleSite
		t.Grant.Name = protocol.Name(site)
		t.Grant.Epoch = t.NoPositions.Epoch
	}
	return t, err
}

func saveTerms(tx *sql.Tx, t protocol.Terms) error {
	_, err := tx.Exec(`INSERT INTO signed_terms VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (site) DO UPDATE
		SET serial = ?2, epoch = ?3, counter = ?4, listed = ?5, positions = ?6, signature = ?7, no_positions_epoch = ?8, no_positions_counter = ?9`,
		t.Site, t.Signed.Serial, t.Signed.Through.Epoch, t.Signed.Through.Counter, t.Signed.Listed, t.Signed.Positions, t.Signed.Signature[:],
		t.NoPositions.Epoch, t.NoPositions.Counter)
	return err
}

// allowsPositions reports whether a mirror may serve them. Home must have heard that from the agent
// after any mirror last heard the opposite. When both were said at one version, their order is unknown.
func allowsPositions(t protocol.Terms) bool {
	return t.Signed.Positions && t.Signed.Through.Compare(t.NoPositions) > 0
}

// laterSerial borrows from the clock, so that a statement made after a restore outranks those that were lost.
func laterSerial(serial int64) int64 { return max(serial+1, time.Now().Unix()) }

// shareTerms records the terms of an announcement, and what the other servers are to hear of them.
func (c *Catalog) shareTerms(tx *sql.Tx, site protocol.Site, through protocol.Version, a protocol.Announce, changed func(key)) error {
	before, err := loadTerms(tx, site)
	if err != nil {
		return err
	}
	after := before
	if c.IsMirror() {
		if !a.Positions {
			after.NoPositions = latestOf(before.NoPositions, through, before.Signed.Through)
		}
		a.Positions = allowsPositions(after)
	} else {
		after.Signed = protocol.SignedTerms{Serial: before.Signed.Serial, Through: through, Listed: a.Listed, Positions: a.Positions}
		if before.Signed.Serial == 0 || a.Listed != before.Signed.Listed || a.Positions != before.Signed.Positions {
			after.Signed.Serial = laterSerial(before.Signed.Serial)
		}
		after.Signed = after.Signed.Sign(site, c.Identity)
	}
	if after != before {
		if err := saveTerms(tx, after); err != nil {
			return err
		}
		// The links look at the terms after any change to a site, and an entry is one.
		if len(a.Entries) == 0 {
			changed(key{site: site})
		}
	}
	return recordTerms(tx, site, &a, changed)
}

func latestOf(first protocol.Version, others ...protocol.Version) protocol.Version {
	for _, v := range others {
		if v.Compare(first) > 0 {
			first = v
		}
	}
	return first
}

// TakeTerms records what is new in a peer's terms, and reports whether anything was.
func (c *Catalog) TakeTerms(m *protocol.Terms) (news bool, err error) {
	known, err := c.SignedTerms(m.Site)
	if err != nil || c.mergeTerms(known, m) == known {
		return false, err
	}
	if err := c.verifyTerms(m); err != nil {
		return false, err
	}
	return true, c.publish(m.Site, func(tx *sql.Tx, changed func(key)) error {
		before, err := loadTerms(tx, m.Site)
		if err != nil {
			return err
		}
		after := c.mergeTerms(before, m)
		if err := saveTerms(tx, after); err != nil {
			return err
		}
		positions := after.Signed.Positions
		if c.IsMirror() {
			positions = allowsPositions(after)
		}
		// Terms can come ahead of the site's first grant, so its row may be new.
		result, err := tx.Exec(`INSERT INTO members AS m (role, name, epoch, positions, listed) VALUES ('site', ?1, ?5, ?2, ?3)
			ON CONFLICT (role, name) DO UPDATE SET positions = ?2, listed = CASE WHEN ?4 THEN ?3 ELSE m.listed END
			WHERE m.positions != ?2 OR ?4 AND m.listed != ?3`,
			m.Site, positions, after.Signed.Listed, after.Signed.Serial != before.Signed.Serial, after.Signed.Through.Epoch)
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		if rows > 0 {
			changed(key{site: m.Site})
		}
		return err
	})
}

func (c *Catalog) verifyTerms(m *protocol.Terms) error {
	if m.Signed != (protocol.SignedTerms{}) {
		if err := m.Signed.Verify(m.Site, c.Home); err != nil {
			return err
		}
	}
	if m.NoPositions == (protocol.Version{}) {
		return nil
	}
	if m.Grant.Epoch != m.NoPositions.Epoch {
		return protocol.Errorf(protocol.CodeBadMessage, "a TERMS has the grant of the epoch that it names")
	}
	return c.learnSite(m.Site, m.Grant)
}

// mergeTerms returns the terms that hold once a peer's are heard. Home is told by the agent, so what
// it hears from a mirror can only make it more careful.
func (c *Catalog) mergeTerms(own protocol.Terms, heard *protocol.Terms) protocol.Terms {
	vetoed := heard.NoPositions.Compare(own.NoPositions) > 0
	if vetoed {
		own.NoPositions = heard.NoPositions
	}
	if c.IsMirror() {
		if heard.Signed.After(own.Signed) {
			own.Signed = heard.Signed
		}
		return own
	}
	signed := own.Signed
	if heard.Signed.Serial > signed.Serial {
		// Home has made that statement and lost it, as in a restore from backup.
		signed.Serial = heard.Signed.Serial + 1
		signed.Listed = signed.Listed && heard.Signed.Listed
		signed.Positions = signed.Positions && heard.Signed.Positions
	}
	if vetoed && signed.Positions && !allowsPositions(own) {
		signed.Serial = laterSerial(signed.Serial)
		signed.Positions = false
	}
	if signed != own.Signed {
		own.Signed = signed.Sign(own.Site, c.Identity)
	}
	return own
}
