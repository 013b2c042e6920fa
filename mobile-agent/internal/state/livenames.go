package state

import (
	"database/sql"
	"reflect"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// LiveName is what people have decided about the name of a stream or a feed.
type LiveName struct {
	Name    protocol.Name
	Private bool
	// Declared is the audience that settings.toml gave it when that was last read, or "" if it
	// lacked the name. DeclaredRecord is its record key.
	Declared       string
	DeclaredRecord bool
	// Switch is the position of the console's Record switch, or nil if the publisher decides.
	Switch *bool
	// Switched is when that was set, in milliseconds since 1970.
	Switched int64
	// Overruled is whether the encoder was asking to be recorded when the switch was set. It is
	// nil if the stream came from settings.toml.
	Overruled *bool
	// PrivateFile is the file that the feed last followed, if that was in private. PrivateTail is how
	// its file ended when that ceased to be private.
	PrivateFile string
	PrivateTail []byte
}

func liveNames(q database.Querier, condition string, args ...any) ([]LiveName, error) {
	return database.All(q, func(n *LiveName) []any {
		return []any{&n.Name, &n.Private, &n.Declared, &n.DeclaredRecord, &n.Switch, &n.Switched, &n.Overruled, &n.PrivateFile, &n.PrivateTail}
	}, `SELECT name, private, declared, declared_record, switch, switched, overruled, private_file, private_tail FROM live_names WHERE `+condition, args...)
}

// LiveNames returns, in order, the names about which anything has been decided.
func (s *State) LiveNames() ([]LiveName, error) { return liveNames(s.db, `TRUE ORDER BY name`) }

// ChangeLiveName edits a name's record in one transaction, and returns the result. It writes
// nothing if edit fails or changes nothing.
func (s *State) ChangeLiveName(name protocol.Name, edit func(*LiveName) error) (LiveName, error) {
	n := LiveName{Name: name}
	err := s.db.Write(func(tx *sql.Tx) error {
		stored, err := liveNames(tx, `name = ?`, name)
		if err != nil {
			return err
		}
		if len(stored) > 0 {
			n = stored[0]
		}
		before := n
		if err := edit(&n); err != nil || reflect.DeepEqual(n, before) {
			return err
		}
		_, err = tx.Exec(`REPLACE INTO live_names VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			name, n.Private, n.Declared, n.DeclaredRecord, n.Switch, n.Switched, n.Overruled, n.PrivateFile, n.PrivateTail)
		return err
	})
	return n, err
}
