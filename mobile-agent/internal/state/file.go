package state

import (
	"database/sql"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/chunks"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/protocol"
)

// File is the latest version of a path.
type File struct {
	protocol.Entry
	Name, Stamp string
	// Appended says that the version before is the beginning of this one. Held says that the file is gone, and its deletion unconfirmed.
	Appended, Held bool
	// Delivered says that a server has acknowledged these bytes at some time, and AtHome that home had them
	// when it last spoke. Lost says that they were delivered, and that neither home nor the folder has them.
	Delivered, AtHome, Lost bool
	// Hold keeps it private until a person confirms, and Confirmed says that one has.
	Hold      Hold
	Confirmed bool
	// Traits are as folder.Inspection of this revision found them. Their Head and Identity are only for Record.
	folder.Traits
	Inspection int
	// wasPublic is known only of what is private or deleted.
	wasPublic bool
	// List and Secret are only for Record. List is nil if the bytes were not read.
	List   chunks.List
	Secret *Secret
}

// Renewed returns a new version with the same bytes. The next scan inspects it again.
func (f File) Renewed() File {
	f.Version.Counter = 0
	f.Appended = true
	f.Inspection = 0
	return f
}

func (s *State) files(condition string, args ...any) ([]File, error) {
	return database.All(s.db, func(f *File) []any {
		f.Version.Epoch = s.epoch
		return []any{&f.Version.Counter, &f.Path, &f.Name, &f.Stamp, &f.Size, database.Into(f.Digest[:]), &f.Private, &f.Deleted, &f.Appended, &f.Held,
			&f.wasPublic, &f.Mirrored, &f.Hold.Cause, &f.Hold.Origin, &f.Confirmed, &f.Inspection, &f.Flaws, &f.Photo, &f.NoPosition, &f.Edges,
			&f.Delivered, &f.AtHome, &f.Lost}
	}, `SELECT counter, path, name, stamp, size, digest, private, deleted, appended, held,
		hide, mirrored, hold, origin, confirmed, inspection, flaws, photo, unlocated, edges, delivered, at_home, lost FROM files WHERE `+condition, args...)
}

// At returns the file at a path, or the zero File.
func (s *State) At(path protocol.Path) (File, error) {
	files, err := s.files(`path = ? AND NOT deleted`, path)
	if len(files) == 0 {
		return File{}, err
	}
	return files[0], nil
}

// Record saves files, in order. One whose counter is 0 becomes a new version and joins the queue.
// Any other keeps its version, content and visibility.
func (s *State) Record(files []File) error {
	return s.db.Write(func(tx *sql.Tx) error {
		var secrets bool
		if err := tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM secrets)`).Scan(&secrets); err != nil {
			return err
		}
		for _, f := range files {
			err := recordFile(tx, f)
			switch {
			case err != nil:
			case f.Secret != nil:
				secrets = true
				err = addSecret(tx, *f.Secret)
			case secrets && !f.Private && !f.Deleted && f.Version.Counter == 0:
				err = disclose(tx, f)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func recordFile(tx *sql.Tx, f File) error {
	details := []any{f.Path, f.Name, f.Stamp, f.Held, f.Hold.Cause, f.Hold.Origin, f.Confirmed, f.Inspection, f.Flaws, f.Photo, f.NoPosition, f.Edges}
	if f.Version.Counter != 0 {
		_, err := tx.Exec(`UPDATE files SET (name, stamp, held, hold, origin, confirmed, inspection, flaws, photo, unlocated, edges)
			= (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) WHERE path = ?1`, details...)
		return err
	}
	_, err := tx.Exec(`REPLACE INTO files (path, name, stamp, held, hold, origin, confirmed, inspection, flaws, photo, unlocated, edges,
			size, owed, digest, private, deleted, appended, hide, former, delivered)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?13, ?14, ?15, ?16, ?17,
			(?15 OR ?16) AND EXISTS (SELECT 1 FROM files WHERE path = ?1 AND (NOT (private OR deleted) OR hide)),
			(SELECT digest FROM files WHERE ?16 AND path = ?1 AND NOT (private OR deleted)),
			EXISTS (SELECT 1 FROM files WHERE path = ?1 AND digest = ?14 AND delivered))`,
		append(details, f.Size, f.Digest[:], f.Private, f.Deleted, f.Appended)...)
	if err != nil {
		return err
	}
	return recordList(tx, f)
}
