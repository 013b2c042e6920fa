package catalog

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// withdrawnFiles selects the files of site ?1 that would be public, had a device that is now barred not withdrawn them.
const withdrawnFiles = ` FROM withdrawals w CROSS JOIN resources r USING (site, path) JOIN entries l ON l.id = latest
	JOIN members m ON role = 'site' AND name = w.site
	WHERE w.site = ?1 AND evidence != 4 AND (w.epoch, w.counter) > (l.epoch, l.counter) AND l.content IS NOT NULL AND NOT l.private
		AND (w.epoch < m.epoch OR revoked) `

// Withdrawn returns, in order, the files of a site that a device deleted or made private before it was
// revoked or replaced, without home hearing the change itself. Home keeps them, and no server serves them.
func (c *Catalog) Withdrawn(site protocol.Site) ([]protocol.Path, error) {
	return withdrawn(c.db, site)
}

func withdrawn(q database.Querier, site protocol.Site) ([]protocol.Path, error) {
	return database.All(q, func(p *protocol.Path) []any { return []any{p} }, `SELECT w.path`+withdrawnFiles+`ORDER BY w.path`, site)
}

// withdrawnAmong returns those of some paths that Withdrawn would.
func withdrawnAmong(q database.Querier, site protocol.Site, paths []protocol.Path) ([]protocol.Path, error) {
	list, err := json.Marshal(paths)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	return database.All(q, func(p *protocol.Path) []any { return []any{p} },
		`SELECT w.path`+withdrawnFiles+`AND w.path IN (SELECT value FROM json_each(?2)) ORDER BY w.path`, site, string(list))
}

// Republish makes the withdrawn files at or below some paths public again, or with no paths all of them.
// It returns those files. It changes nothing if one of the paths has none.
func (c *Catalog) Republish(site protocol.Site, under []protocol.Path) (files []protocol.Path, err error) {
	err = c.write(protocol.Name(site), func(tx *sql.Tx) error {
		all, err := withdrawn(tx, site)
		if err != nil {
			return err
		}
		files, err = selectUnder(all, under)
		if err != nil || len(files) == 0 {
			return err
		}
		for _, path := range files {
			_, err := tx.Exec(`UPDATE withdrawals SET evidence = ?3 WHERE site = ?1 AND path = ?2;
				UPDATE resources SET hidden = FALSE WHERE site = ?1 AND path = ?2`, site, path, cancelled)
			if err != nil {
				return err
			}
		}
		return c.note(tx, "republished", protocol.Name(site), english.Plural(len(files), "file", ""))
	})
	return files, err
}

func selectUnder(files, under []protocol.Path) ([]protocol.Path, error) {
	if len(under) == 0 {
		return files, nil
	}
	var selected []protocol.Path
	for _, path := range under {
		before := len(selected)
		for _, file := range files {
			if file == path || strings.HasPrefix(string(file), string(path)+"/") {
				selected = append(selected, file)
			}
		}
		if len(selected) == before {
			return nil, fmt.Errorf("no withdrawn file is at or below %q: `home-server status SITE` names them", path)
		}
	}
	slices.Sort(selected)
	return slices.Compact(selected), nil
}
