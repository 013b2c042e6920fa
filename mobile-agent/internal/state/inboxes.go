package state

import (
	"database/sql"
	"errors"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// ErrNoInbox says that an upload link does not hold.
var ErrNoInbox = errors.New("this link has expired or was revoked")

// Inbox is an upload link, by which files are added to a folder. Its token is not kept.
type Inbox struct {
	Digest protocol.Digest
	Path   protocol.Path
	// Room is the bytes that may still come, those of uploads under way included.
	Room int64
	// Expires is in seconds since 1970.
	Expires int64
}

// AddInbox records one, and forgets those that have expired.
func (s *State) AddInbox(inbox Inbox) error {
	return s.write(`DELETE FROM inboxes WHERE expires <= ?1; INSERT INTO inboxes VALUES (?2, ?3, ?4, ?5)`,
		time.Now().Unix(), inbox.Digest[:], inbox.Path, inbox.Room, inbox.Expires)
}

// RevokeInbox ends one.
func (s *State) RevokeInbox(digest protocol.Digest) error {
	return s.write(`DELETE FROM inboxes WHERE digest = ?`, digest[:])
}

// Inboxes returns those that hold, the oldest first.
func (s *State) Inboxes() ([]Inbox, error) { return inboxes(s.db, nil) }

// Inbox fails with ErrNoInbox unless the link holds.
func (s *State) Inbox(digest protocol.Digest) (Inbox, error) { return inbox(s.db, digest) }

func inbox(q database.Querier, digest protocol.Digest) (Inbox, error) {
	found, err := inboxes(q, digest[:])
	if err != nil {
		return Inbox{}, err
	}
	if len(found) == 0 {
		return Inbox{}, ErrNoInbox
	}
	return found[0], nil
}

// inboxes takes a nil digest for any.
func inboxes(q database.Querier, digest any) ([]Inbox, error) {
	return database.All(q, func(i *Inbox) []any { return []any{database.Into(i.Digest[:]), &i.Path, &i.Room, &i.Expires} },
		`SELECT digest, path, room, expires FROM inboxes WHERE expires > ?1 AND (?2 IS NULL OR digest = ?2) ORDER BY rowid`, time.Now().Unix(), digest)
}

// write runs statements in a transaction of their own.
func (s *State) write(statements string, args ...any) error {
	return s.db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(statements, args...)
		return err
	})
}
