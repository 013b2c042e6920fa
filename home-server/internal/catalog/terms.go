package catalog

import (
	"database/sql"
	"encoding/json"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// Terms are what a site's agent last said about how the whole site is served.
type Terms struct {
	// Listed says that home's root page names the site, and that search engines may index it.
	Listed bool
	// Positions says that readers may have the positions in photos and videos.
	Positions bool
	// RequestsWait and ChangesWait are the times until which the publisher's budget holds back
	// readers' requests and ordinary changes, in seconds since 1970. They may lie in the past.
	RequestsWait, ChangesWait int64
}

const termColumns = `listed, positions, requests_wait, changes_wait`

func (t *Terms) fields() []any {
	return []any{&t.Listed, &t.Positions, &t.RequestsWait, &t.ChangesWait}
}

// longestWait bounds what an agent can claim. No budget has a longer period.
const longestWait = 32 * 24 * 60 * 60

// waitEnd returns when a wait of so many seconds ends. An agent repeats a wait in each
// announcement, so an end that has moved by less than a minute counts as the known one.
func waitEnd(seconds, known int64) int64 {
	if seconds <= 0 {
		return 0
	}
	end := time.Now().Unix() + min(seconds, longestWait)
	if max(end-known, known-end) < 60 {
		return known
	}
	return end
}

// recordTerms keeps the terms of an announcement. A change of them concerns every path of the site.
func recordTerms(tx *sql.Tx, site protocol.Site, a *protocol.Announce, changed func(key)) error {
	var before Terms
	err := tx.QueryRow(`SELECT `+termColumns+` FROM members WHERE role = 'site' AND name = ?`, site).Scan(before.fields()...)
	after := Terms{Listed: a.Listed, Positions: a.Positions,
		RequestsWait: waitEnd(a.Waits.Requests, before.RequestsWait), ChangesWait: waitEnd(a.Waits.Changes, before.ChangesWait)}
	if err != nil || after == before {
		return err
	}
	changed(key{site: site})
	_, err = tx.Exec(`UPDATE members SET listed = ?, positions = ?, requests_wait = ?, changes_wait = ? WHERE role = 'site' AND name = ?`,
		after.Listed, after.Positions, after.RequestsWait, after.ChangesWait, site)
	return err
}

// markOutdated marks exactly these paths of a site as having changed since their latest versions.
func markOutdated(tx *sql.Tx, site protocol.Site, paths []protocol.Path, changed func(key)) error {
	if len(paths) > protocol.MaxEntries {
		return protocol.Errorf(protocol.CodeTooLarge, "an announcement names at most %d outdated paths", protocol.MaxEntries)
	}
	list, err := json.Marshal(append([]protocol.Path{}, paths...))
	if err != nil {
		return err
	}
	for _, statement := range []string{
		`UPDATE resources INDEXED BY outdated SET outdated = FALSE WHERE site = ? AND outdated AND path NOT IN (SELECT value FROM json_each(?)) RETURNING path`,
		`UPDATE resources SET outdated = TRUE WHERE site = ? AND NOT outdated AND path IN (SELECT value FROM json_each(?)) RETURNING path`,
	} {
		flipped, err := database.All(tx, func(p *protocol.Path) []any { return []any{p} }, statement, site, string(list))
		if err != nil {
			return err
		}
		for _, path := range flipped {
			changed(key{site, path})
		}
	}
	return nil
}
