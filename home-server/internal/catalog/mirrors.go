package catalog

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// standing is what makes a catalog a mirror's.
type standing struct {
	Home  *protocol.Key   `json:"home"`
	Grant *protocol.Grant `json:"grant"`
}

// IsMirror reports whether the catalog is a copy.
func (c *Catalog) IsMirror() bool { return c.Own.Role == protocol.RoleMirror }

// Trusted reports whether it may hold private files.
func (c *Catalog) Trusted() bool { return c.Own.Trusted }

// BeMirror makes the catalog that of a mirror with this key and grant. The sites that it has not chosen
// are hidden, and left to Erase. It refuses to drop a site of which it has files that home may lack.
func (c *Catalog) BeMirror(seed []byte, home protocol.Key, grant protocol.Grant, sites []protocol.Site) error {
	joined, err := json.Marshal(standing{&home, &grant})
	if err != nil {
		return err
	}
	chosen, err := json.Marshal(append([]protocol.Site{}, sites...))
	if err != nil {
		return err
	}
	err = c.db.Write(func(tx *sql.Tx) error {
		// The one connection that writes keeps this setting.
		if _, err := tx.Exec(`PRAGMA secure_delete = ON`); err != nil {
			return err
		}
		if err := checkNothingOwed(tx, sites); err != nil {
			return err
		}
		if c.IsMirror() && c.Trusted() && !grant.Trusted {
			if err := wipePartialPieces(tx); err != nil {
				return err
			}
		}
		// Agents leave private files out for a mirror that is not trusted, so with a new grant they start over.
		_, err := tx.Exec(`UPDATE grants SET announced = 0 WHERE ?1;
			DELETE FROM settings WHERE name = ?4 AND ?1;
			UPDATE members SET held = EXISTS (SELECT 1 FROM grants g WHERE g.role = 'site' AND g.name = members.name)
				AND (?2 AND name NOT IN (SELECT value FROM json_each(?3)) OR EXISTS (SELECT 1 FROM settings WHERE name = ?4)) WHERE role = 'site'`,
			c.Own != grant, len(sites) > 0, string(chosen), barredSetting)
		if err != nil {
			return err
		}
		return errors.Join(dropHeld(tx, grant.Trusted), set(tx, "identity", seed), set(tx, "mirror", joined))
	})
	if err != nil {
		return err
	}
	return c.identify()
}

// checkNothingOwed fails if a choice of sites leaves out one whose only copy of a file may be here.
func checkNothingOwed(tx *sql.Tx, chosen []protocol.Site) error {
	owed, err := owedCounts(tx)
	if err != nil || len(chosen) == 0 {
		return err
	}
	for _, site := range slices.Sorted(maps.Keys(owed)) {
		if !slices.Contains(chosen, site) {
			return fmt.Errorf("--site leaves out %[1]s, but this mirror has %[2]s of it that home may lack: add --site %[1]s, "+
				"and drop it once `home-server list` here shows none owed to home", site, english.Plural(owed[site], "file", ""))
		}
	}
	return nil
}

// dropHeld prepares the sites that are no longer carried for Erase. If one is chosen again, its agent starts over.
func dropHeld(tx *sql.Tx, trusted bool) error {
	_, err := tx.Exec(`UPDATE grants SET announced = 0 WHERE role = 'site' AND name IN (SELECT name FROM members WHERE role = 'site' AND held)`)
	return errors.Join(err, forgetNames(tx, trusted))
}

// barredSetting has the reason for which home has barred this mirror's present grant.
const barredSetting = "barred"

// Barred returns the reason that was given to Bar, or "".
func (c *Catalog) Barred() (string, error) {
	reason, err := c.setting(barredSetting)
	return string(reason), err
}

// Bar records that this mirror is revoked or replaced. It would hear of no more withdrawals, so it
// drops all its sites until it has a new grant.
func (c *Catalog) Bar(reason string) error {
	err := c.db.Write(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`UPDATE members SET held = TRUE WHERE role = 'site'`); err != nil {
			return err
		}
		return errors.Join(dropHeld(tx, false), set(tx, barredSetting, []byte(reason)))
	})
	if err != nil {
		return err
	}
	return c.heed(notice{Paths: []string{""}})
}

func checkRoomForMirror(tx *sql.Tx, name protocol.Name) error {
	var others int
	err := tx.QueryRow(`SELECT count(*) FROM members WHERE role = 'mirror' AND NOT revoked AND name != ?`, name).Scan(&others)
	if others >= protocol.MaxMirrors {
		return fmt.Errorf("a home has at most %d mirrors: revoke one first", protocol.MaxMirrors)
	}
	return err
}

// Mirrors returns the latest word of each that is not barred, in order of name.
func (c *Catalog) Mirrors() ([]protocol.Mirror, error) {
	words, err := database.All(c.db, func(word *string) []any { return []any{word} }, `SELECT word FROM mirrors ORDER BY name`)
	mirrors, parsed := make([]protocol.Mirror, len(words)), map[string]protocol.Mirror{}
	before, _ := c.words.Load().(map[string]protocol.Mirror)
	for i, word := range words {
		if mirrors[i] = before[word]; mirrors[i].Grant.Name == "" {
			err = errors.Join(err, json.Unmarshal([]byte(word), &mirrors[i]))
		}
		parsed[word] = mirrors[i]
	}
	if err == nil {
		c.words.Store(parsed)
	}
	return slices.DeleteFunc(mirrors, func(m protocol.Mirror) bool { return c.Rulings.Bars(m.Grant) != nil }), err
}

// AddMirrors keeps those verified words that are later than the catalog's.
func (c *Catalog) AddMirrors(mirrors []protocol.Mirror) error {
	var names []protocol.Site
	for _, m := range mirrors {
		names = append(names, protocol.Site(m.Grant.Name))
	}
	defer c.watcher.Mirrors()
	return c.writeSites(names, func(tx *sql.Tx) error {
		for _, m := range mirrors {
			var word []byte
			var old protocol.Mirror
			err := tx.QueryRow(`SELECT (SELECT word FROM mirrors WHERE name = ?)`, m.Grant.Name).Scan(&word)
			if err == nil && word != nil {
				err = json.Unmarshal(word, &old)
			}
			if err != nil {
				return err
			} else if m.Version().Compare(old.Version()) <= 0 {
				continue
			}
			if word, err = json.Marshal(m); err == nil {
				_, err = tx.Exec(`INSERT INTO mirrors VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET word = ?2`, m.Grant.Name, word)
			}
			if err = errors.Join(err, c.record(tx, m.Grant), c.tell(tx, notice{Ruled: m.Grant.Name})); err != nil {
				return err
			}
		}
		return nil
	})
}
