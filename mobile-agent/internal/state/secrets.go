package state

import (
	"database/sql"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// keptSecrets is how many versions of one private file are remembered.
const keptSecrets = 64

// Secret is a version of a file, or a folder, that has been private.
type Secret struct {
	// Name is where it was seen. A folder's ends in a slash.
	Name string
	// Origin is the name that the rules made private. It is empty if only home knew that the file was.
	Origin string
	// Identity, Digest and Head are as in folder.Traits. Each is zero if it is unknown, or no secret.
	Identity string
	Digest   protocol.Digest
	Head     int64
	Size     int64
	// Sketch is as in folder.Opened.Sketch, or nil.
	Sketch []int64
}

func addSecret(tx *sql.Tx, s Secret) error {
	_, err := tx.Exec(`DELETE FROM secrets WHERE name = ?1 AND origin = ?2 AND (digest IS NULL OR digest = ?4) AND coalesce(identity, ?3) = ?3;
		UPDATE secrets SET head = NULL WHERE name = ?1 AND head IS NOT NULL AND ?5 != 0;
		INSERT INTO secrets VALUES (NULL, ?1, ?2, nullif(?3, ''), nullif(?4, zeroblob(32)), nullif(?5, 0), ?6);
		INSERT INTO sketches SELECT value, (SELECT max(id) FROM secrets) FROM json_each(?8) WHERE value IS NOT NULL;
		DELETE FROM secrets WHERE id IN (SELECT id FROM secrets WHERE name = ?1 ORDER BY id DESC LIMIT -1 OFFSET ?7)`,
		s.Name, s.Origin, s.Identity, s.Digest[:], s.Head, s.Size, keptSecrets, jsonList(s.Sketch))
	return err
}

// disclose forgets the secrecy of a file that is public.
func disclose(tx *sql.Tx, f File) error {
	_, err := tx.Exec(`UPDATE secrets SET digest = NULL, head = NULL WHERE digest = ?1;
		UPDATE secrets SET identity = NULL WHERE identity = ?2`, f.Digest[:], f.Identity)
	return err
}

// AddSecrets remembers some.
func (s *State) AddSecrets(secrets ...Secret) error {
	return s.db.Write(func(tx *sql.Tx) error {
		for _, secret := range secrets {
			if err := addSecret(tx, secret); err != nil {
				return err
			}
		}
		return nil
	})
}

// HasSecret reports whether one with the same name, identity and head is remembered.
func (s *State) HasSecret(secret Secret) (has bool, err error) {
	err = s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM secrets INDEXED BY secrets_by_name WHERE name = ? AND coalesce(identity, '') = ? AND coalesce(head, 0) = ?)`,
		secret.Name, secret.Identity, secret.Head).Scan(&has)
	return has, err
}

// HasSecrets reports whether anything has been private.
func (s *State) HasSecrets() (has bool, err error) {
	err = s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM secrets)`).Scan(&has)
	return has, err
}

// secrets returns only their names and origins.
func (s *State) secrets(query string, args ...any) ([]Secret, error) {
	return database.All(s.db, func(s *Secret) []any { return []any{&s.Name, &s.Origin} }, query, args...)
}

// mostMatches bounds the secrets that one look-up returns.
const mostMatches = 8

// SecretsWithIdentity returns those that were this very file or folder.
func (s *State) SecretsWithIdentity(identity string) ([]Secret, error) {
	return s.secrets(`SELECT DISTINCT name, origin FROM secrets WHERE identity = ? LIMIT ?`, identity, mostMatches)
}

// SecretsWithDigest returns those that had this content.
func (s *State) SecretsWithDigest(digest protocol.Digest) ([]Secret, error) {
	return s.secrets(`SELECT DISTINCT name, origin FROM secrets WHERE digest = ? LIMIT ?`, digest[:], mostMatches)
}

// SecretsWithHead returns those that begin alike, and are nearest in size.
func (s *State) SecretsWithHead(head, size int64) ([]Secret, error) {
	return s.secrets(`SELECT * FROM (SELECT name, origin FROM secrets WHERE head = ?1 AND size >= ?2 ORDER BY size LIMIT ?3)
		UNION ALL SELECT * FROM (SELECT name, origin FROM secrets WHERE head = ?1 AND size < ?2 ORDER BY size DESC LIMIT ?3)`, head, size, mostMatches)
}

// SecretsLike returns those of whose sketch this one has three quarters, or eight lines.
func (s *State) SecretsLike(sketch []int64) ([]Secret, error) {
	// A line that very many private files have, such as a header, must not make this slow.
	return s.secrets(`SELECT name, origin FROM secrets WHERE id IN (
			SELECT (SELECT secret FROM sketches WHERE hash = value ORDER BY secret DESC LIMIT 1) FROM json_each(?1))
		AND (SELECT 4 * count(*) FILTER (WHERE hash IN (SELECT value FROM json_each(?1))) >= min(3 * count(*), 4 * 8) FROM sketches WHERE secret = id)
		LIMIT ?2`, jsonList(sketch), mostMatches)
}

// SecretsNamed returns those that were seen under any of some names.
func (s *State) SecretsNamed(names []string) ([]Secret, error) {
	return s.secrets(`SELECT name, origin FROM secrets WHERE name IN (SELECT value FROM json_each(?)) LIMIT ?`, jsonList(names), mostMatches)
}

// HadPublic reports whether a path was public until it was deleted.
func (s *State) HadPublic(path protocol.Path) (had bool, err error) {
	err = s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM files WHERE path = ? AND former IS NOT NULL)`, path).Scan(&had)
	return had, err
}

// InheritedSecrets returns those at a path that only home knew to be private.
func (s *State) InheritedSecrets(path protocol.Path) ([]Secret, error) {
	return s.secrets(`SELECT name, origin FROM secrets INDEXED BY secrets_by_name WHERE name = ? AND origin = '' LIMIT 1`, path)
}

// PublicWithDigest returns some of the public files that have this content.
func (s *State) PublicWithDigest(digest protocol.Digest) ([]File, error) {
	return s.files(`digest = ? AND NOT (private OR deleted) LIMIT ?`, digest[:], mostMatches)
}

// WasPublic reports whether this content is public, or was so at this path until that was deleted.
func (s *State) WasPublic(path protocol.Path, digest protocol.Digest) (public bool, err error) {
	err = s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM files WHERE digest = ?2 AND NOT (private OR deleted))
		OR EXISTS (SELECT 1 FROM files WHERE path = ?1 AND former = ?2)`, path, digest[:]).Scan(&public)
	return public, err
}

// Origins returns those of all secrets and holds.
func (s *State) Origins() ([]string, error) {
	return database.All(s.db, func(origin *string) []any { return []any{origin} },
		`SELECT origin FROM secrets WHERE origin != '' UNION SELECT origin FROM files WHERE hold != '' AND origin != ''`)
}
