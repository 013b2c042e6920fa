package state

import (
	"database/sql"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// Cause is why a file is held. The values are stored.
type Cause string

// The causes of a hold.
const (
	// Moved was a private file, and InFolder lies in what was a private folder.
	Moved    Cause = "moved"
	InFolder Cause = "folder"
	// Copied has the content of a private file.
	Copied Cause = "copied"
	// Edited has most of the lines of a private file, and Packed is an archive that has such a file.
	Edited Cause = "edited"
	Packed Cause = "packed"
	// Succeeded appeared as a private file vanished, and Returned is back at a name under which it was held.
	Succeeded Cause = "succeeded"
	Returned  Cause = "returned"
	// Inherited is private at home, for a reason that this state does not know.
	Inherited Cause = "inherited"
	// Named has the name of a private file's backup or sidecar.
	Named Cause = "named"
	// RulesLost is private by rules whose file is gone or empty.
	RulesLost Cause = "rules"
)

// Hold keeps a file private that the rules alone would make public. The zero value is none.
type Hold struct {
	Cause Cause
	// Origin is the private file or folder that the hold goes back to, if that is known.
	Origin string
}

// Lasting reports whether only a person can end the hold. The others follow from names and rules, and end when those change.
func (h Hold) Lasting() bool { return h.Cause != "" && h.Cause != Named && h.Cause != RulesLost }

// String gives the reason, for people.
func (h Hold) String() string {
	switch h.Cause {
	case Moved:
		return "it was the private " + h.Origin
	case InFolder:
		return "its folder was the private " + h.Origin
	case Copied:
		return "it has the content of the private " + h.Origin
	case Edited:
		return "it is much like the private " + h.Origin
	case Packed:
		return "it is an archive that holds the private " + h.Origin
	case Succeeded:
		return "it appeared as the private " + h.Origin + " vanished, and has its name or about its size"
	case Returned:
		return "it was held before, because of the private " + h.Origin
	case Inherited:
		return "it was private at home before this state directory knew of it"
	case Named:
		return "its name is that of a backup or a sidecar of " + h.Origin + ", which is not public"
	case RulesLost:
		return "the rules that keep it private are gone"
	}
	return ""
}

// HeldFile is a file that is held.
type HeldFile struct {
	Path protocol.Path
	Hold
}

// onHold leaves out the files that are no longer in the folder.
const onHold = `hold != '' AND NOT held AND stamp != '` + Kept + `'`

// Holds returns the files in the folder that are held, in order.
func (s *State) Holds() ([]HeldFile, error) {
	return database.All(s.db, func(f *HeldFile) []any { return []any{&f.Path, &f.Cause, &f.Origin} },
		`SELECT path, hold, origin FROM files WHERE `+onHold+` ORDER BY path`)
}

// AwaitsConfirmation reports whether any file or deletion is held.
func (s *State) AwaitsConfirmation() (awaits bool, err error) {
	err = s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM files WHERE ` + onHold + `) OR EXISTS (SELECT 1 FROM files WHERE held)`).Scan(&awaits)
	return awaits, err
}

// Release ends holds on a person's word. The files stay private until the next scan has judged them.
func (s *State) Release(files []HeldFile) error {
	return s.db.Write(func(tx *sql.Tx) error {
		folders := map[string]bool{}
		for _, f := range files {
			if f.Cause == InFolder {
				folders[f.Origin] = true
			}
			// Its lines, such as a letterhead, no longer show that another file is private.
			_, err := tx.Exec(`DELETE FROM sketches WHERE hash IN (SELECT hash FROM sketches WHERE secret IN (
					SELECT id FROM secrets WHERE name = (SELECT name FROM files WHERE path = ?1)));
				UPDATE secrets SET identity = NULL WHERE identity IN (SELECT identity FROM secrets WHERE name = (SELECT name FROM files WHERE path = ?1));
				UPDATE secrets SET digest = NULL, head = NULL WHERE digest = (SELECT digest FROM files WHERE path = ?1);
				DELETE FROM secrets WHERE name IN (?1, (SELECT name FROM files WHERE path = ?1));
				UPDATE files SET hold = '', origin = '', confirmed = TRUE WHERE path = ?1`, f.Path)
			if err != nil {
				return err
			}
		}
		// A folder that was private holds what is put into it, until all of its files are released.
		for folder := range folders {
			_, err := tx.Exec(`DELETE FROM secrets WHERE name >= ?1 AND name < ?2 AND name GLOB '*/'
				AND NOT EXISTS (SELECT 1 FROM files WHERE `+onHold+` AND origin = ?1)`, folder, folder+"\xff")
			if err != nil {
				return err
			}
		}
		return nil
	})
}
