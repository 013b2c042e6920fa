package state

import (
	"database/sql"
	"slices"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/chunks"
	"github.com/fieldcast/fieldcast/protocol"
)

// recordList keeps the list of a new version, and of the earlier ones that a server may
// hold: the oldest, which it probably serves, and the two latest.
func recordList(tx *sql.Tx, f File) error {
	if f.Size < chunks.LeastFile {
		_, err := tx.Exec(`DELETE FROM lists WHERE path = ?`, f.Path)
		return err
	}
	if f.List == nil {
		return nil
	}
	// A file that was moved is at the server under its old name.
	_, err := tx.Exec(`REPLACE INTO lists VALUES (NULL, ?1, ?2, EXISTS (SELECT 1 FROM lists WHERE digest = ?2 AND sent), ?3);
		DELETE FROM lists WHERE path = ?1 AND digest != ?2 AND (NOT sent OR id > (SELECT min(id) FROM lists WHERE path = ?1 AND sent)
			AND id NOT IN (SELECT id FROM lists WHERE path = ?1 AND sent ORDER BY id DESC LIMIT 2))`, f.Path, f.Digest[:], []byte(f.List))
	return err
}

// Chunks returns a content with its list, if that is kept.
func (s *State) Chunks(content protocol.Content) (v chunks.Version, err error) {
	if v.Content = content; content.Size >= chunks.LeastFile {
		err = s.db.QueryRow(`SELECT (SELECT list FROM lists WHERE digest = ?)`, content.Digest[:]).Scan((*[]byte)(&v.List))
	}
	return v, err
}

// Sent records that a server may hold parts of these versions.
func (s *State) Sent(entries []protocol.Entry) error { return s.markLists(entries, "") }

// Served records that a server has these versions, and so none of their paths' earlier ones.
func (s *State) Served(entries []protocol.Entry) error {
	return s.markLists(entries, `; DELETE FROM lists WHERE path = ?1 AND id < (SELECT id FROM lists WHERE path = ?1 AND digest = ?2)`)
}

func (s *State) markLists(entries []protocol.Entry, more string) error {
	listed := slices.DeleteFunc(slices.Clone(entries), func(e protocol.Entry) bool { return e.Size < chunks.LeastFile })
	if len(listed) == 0 {
		return nil
	}
	return s.db.Write(func(tx *sql.Tx) error {
		for _, e := range listed {
			if _, err := tx.Exec(`UPDATE lists SET sent = TRUE WHERE path = ?1 AND digest = ?2 AND NOT sent`+more, e.Path, e.Digest[:]); err != nil {
				return err
			}
		}
		return nil
	})
}
