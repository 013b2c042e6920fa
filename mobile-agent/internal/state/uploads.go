package state

import (
	"database/sql"

	"github.com/dustin/go-humanize"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// Upload is a file that is being added to the folder. It is recorded before its
// first byte is written, so that what a crash leaves behind can be found.
type Upload struct {
	// Partial is the full name of the file that is being written.
	Partial string
	// Inbox, unless nil, is the digest of the upload link that it comes by. Cost is what it takes of that link's room.
	Inbox *protocol.Digest
	Cost  int64
}

// NoRoomError says that an upload link has too little room for a file.
type NoRoomError struct{ Room int64 }

func (e NoRoomError) Error() string {
	return "this link has room for only " + humanize.Bytes(uint64(e.Room)) + " more"
}

// BeginUpload records an upload, and sets its cost aside. It may fail with ErrNoInbox or a NoRoomError.
func (s *State) BeginUpload(u Upload) error {
	if u.Inbox == nil {
		return s.write(`INSERT INTO uploads VALUES (?, NULL, 0)`, u.Partial)
	}
	return s.db.Write(func(tx *sql.Tx) error {
		link, err := inbox(tx, *u.Inbox)
		if err != nil {
			return err
		}
		var reserved int64
		if err := tx.QueryRow(`SELECT coalesce(sum(cost), 0) FROM uploads WHERE inbox = ?`, u.Inbox[:]).Scan(&reserved); err != nil {
			return err
		}
		if room := link.Room - reserved; u.Cost > room {
			return NoRoomError{room}
		}
		_, err = tx.Exec(`INSERT INTO uploads VALUES (?, ?, ?)`, u.Partial, u.Inbox[:], u.Cost)
		return err
	})
}

// FinishUpload calls place, and charges the upload's link, unless that no longer holds. Nothing
// else changes the state meanwhile, so no file is placed once a revocation has returned.
func (s *State) FinishUpload(u Upload, place func() error) error {
	return s.db.Write(func(tx *sql.Tx) error {
		if u.Inbox != nil {
			if _, err := inbox(tx, *u.Inbox); err != nil {
				return err
			}
			if _, err := tx.Exec(`UPDATE inboxes SET room = room - ? WHERE digest = ?`, u.Cost, u.Inbox[:]); err != nil {
				return err
			}
		}
		if _, err := tx.Exec(`DELETE FROM uploads WHERE partial = ?`, u.Partial); err != nil {
			return err
		}
		return place()
	})
}

// ForgetUpload is for one whose partial file is gone.
func (s *State) ForgetUpload(partial string) error {
	return s.write(`DELETE FROM uploads WHERE partial = ?`, partial)
}

// AbandonUploads gives back the room that unfinished uploads have set aside, and returns their partial files.
func (s *State) AbandonUploads() ([]string, error) {
	partials, err := database.All(s.db, func(name *string) []any { return []any{name} }, `SELECT partial FROM uploads`)
	if err != nil || len(partials) == 0 {
		return nil, err
	}
	return partials, s.write(`UPDATE uploads SET cost = 0`)
}
