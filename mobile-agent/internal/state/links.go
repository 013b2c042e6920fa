package state

import (
	"database/sql"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// Target is what a private link opens.
type Target struct {
	// Without Live, an empty Path is the whole site.
	Path protocol.Path
	// Folder says that Path is a folder's, and not a file's.
	Folder bool
	Live   protocol.Name
}

// Link is a private link. Its token is not kept.
type Link struct {
	Target
	Digest protocol.Digest
	// Expires is in seconds since 1970.
	Expires int64
	// Made is the serial of the first list that has the link. Revoked is that of the first that lacks it, or 0.
	Made, Revoked int64
}

// LinkList has the private links, and those revoked ones that home may still honour.
type LinkList struct {
	Links []Link
	// Serial rises with each change, and is 0 if there has never been a link. Heard is the latest that home has confirmed.
	Serial, Heard int64
}

// Links returns the list. It may hold links that have expired.
func (s *State) Links() (list LinkList, err error) {
	if err := s.db.QueryRow(`SELECT linked, links_heard FROM settings`).Scan(&list.Serial, &list.Heard); err != nil {
		return list, err
	}
	list.Links, err = database.All(s.db, func(l *Link) []any {
		return []any{database.Into(l.Digest[:]), &l.Path, &l.Folder, &l.Live, &l.Expires, &l.Made, &l.Revoked}
	}, `SELECT digest, path, folder, live, expires, made, revoked FROM links ORDER BY rowid`)
	return list, err
}

// SetLinks replaces the list.
func (s *State) SetLinks(list LinkList) error {
	return s.db.Write(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`UPDATE settings SET linked = ?, links_heard = ?; DELETE FROM links`, list.Serial, list.Heard); err != nil {
			return err
		}
		for _, l := range list.Links {
			_, err := tx.Exec(`INSERT INTO links (digest, path, folder, live, expires, made, revoked) VALUES (?, ?, ?, ?, ?, ?, ?)`,
				l.Digest[:], l.Path, l.Folder, l.Live, l.Expires, l.Made, l.Revoked)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// UnheardRevocations counts the links that are revoked here, and that home may still honour.
func (s *State) UnheardRevocations() (count int, err error) {
	err = s.db.QueryRow(`SELECT count(*) FROM links WHERE revoked != 0 AND expires > ?`, time.Now().Unix()).Scan(&count)
	return count, err
}
