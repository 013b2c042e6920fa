package catalog

import (
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/protocol"
)

// InviteLifetime is how long an invite lasts unless the operator says otherwise.
const InviteLifetime = 7 * 24 * time.Hour

// Invite makes an invite that carries urls. trusted is for a mirror that may have private files.
func (c *Catalog) Invite(name protocol.Name, role protocol.Role, trusted bool, urls []string, lifetime time.Duration) (protocol.Invite, error) {
	invite := protocol.Invite{Name: name, URLs: urls, Home: protocol.KeyOf(c.Identity)}
	if _, err := io.ReadFull(c.random, invite.Secret[:]); err != nil {
		return invite, err
	}
	secret := sha256.Sum256(invite.Secret[:])
	return invite, c.write(name, func(tx *sql.Tx) error {
		if role == protocol.RoleMirror {
			if err := checkRoomForMirror(tx, name); err != nil {
				return err
			}
		}
		_, err := tx.Exec(`INSERT INTO invites VALUES (?, ?, ?, ?, NULL, ?)`, secret[:], role, name, time.Now().Add(lifetime).Unix(), trusted)
		return errors.Join(err, c.note(tx, "invited", name, string(role)))
	})
}

// Redeem turns an invite's secret into a grant for key, of a new epoch. The key
// that redeemed an invite may do so again, in case the answer was lost.
func (c *Catalog) Redeem(secret []byte, role protocol.Role, key protocol.Key) (protocol.Grant, error) {
	grant := protocol.Grant{Key: key}
	var tiebreak uint32
	if err := binary.Read(c.random, binary.BigEndian, &tiebreak); err != nil {
		return grant, err
	}
	hashed := sha256.Sum256(secret)
	var name string
	if err := c.db.QueryRow(`SELECT coalesce((SELECT name FROM invites WHERE secret = ?), '')`, hashed[:]).Scan(&name); err != nil {
		return grant, err
	}
	err := c.write(protocol.Name(name), func(tx *sql.Tx) error {
		var expires int64
		var revoked bool
		var holder protocol.Key
		err := tx.QueryRow(`SELECT role, name, expires, coalesce(epoch, 0), invites.trusted, key, EXISTS (SELECT 1 FROM revoked_keys WHERE key = ?2)
			FROM invites LEFT JOIN grants USING (role, name, epoch) WHERE secret = ?1`, hashed[:], key[:]).
			Scan(&grant.Role, &grant.Name, &expires, &grant.Epoch, &grant.Trusted, database.Into(holder[:]), &revoked)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return protocol.Errorf(protocol.CodeInviteInvalid, "this home server did not issue the invite: ask its operator for a new one")
		case err != nil:
			return err
		case grant.Role != role:
			return protocol.Errorf(protocol.CodeInviteInvalid, "the invite is for a %s, not a %s: make one with `home-server invite NAME --role %s`", grant.Role, role, role)
		case grant.Epoch != 0 && holder != key:
			return protocol.Errorf(protocol.CodeInviteUsed, "the invite was already used: ask for a new one")
		case grant.Epoch != 0 && revoked:
			return protocol.Errorf(protocol.CodeInviteUsed, "the invite was used by a key that is now revoked: ask for a new one")
		case grant.Epoch != 0:
			grant = grant.Signed(c.Identity)
			return checkCurrent(tx, grant)
		case time.Now().Unix() >= expires:
			return protocol.Errorf(protocol.CodeInviteExpired, "the invite expired on %s: ask for a new one", time.Unix(expires, 0).UTC().Format("2006-01-02 at 15:04 UTC"))
		case revoked:
			return protocol.Errorf(protocol.CodeRevoked, "this key is revoked: join with a new one")
		}
		previous, err := ruling(tx, role, grant.Name)
		if err != nil {
			return err
		}
		grant.Epoch = previous.Epoch.Next(tiebreak)
		grant = grant.Signed(c.Identity)
		if _, err := tx.Exec(`UPDATE invites SET epoch = ? WHERE secret = ?`, grant.Epoch, hashed[:]); err != nil {
			return err
		}
		return c.record(tx, grant)
	})
	if err != nil {
		return grant, err
	}
	return grant, c.heed(notice{Ruled: grant.Name})
}

// Admit fails if the holder of a verified grant is barred. A grant that the catalog
// lacks, as after a restore from backup, is recorded.
func (c *Catalog) Admit(grant protocol.Grant) error {
	if err := checkCurrent(c.db, grant); err != nil {
		return err
	}
	return c.learn(grant)
}

// learn records a verified grant, unless the catalog has it.
func (c *Catalog) learn(g protocol.Grant) error {
	var known bool
	err := c.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM grants WHERE role = ? AND name = ? AND epoch = ?)`, g.Role, g.Name, g.Epoch).Scan(&known)
	if err != nil || known {
		return err
	}
	if err := c.write(g.Name, func(tx *sql.Tx) error { return c.record(tx, g) }); err != nil {
		return err
	}
	return c.heed(notice{Ruled: g.Name})
}

// record keeps a grant, which fences the earlier ones of its name.
func (c *Catalog) record(tx *sql.Tx, g protocol.Grant) error {
	result, err := tx.Exec(`INSERT INTO grants VALUES (?1, ?2, ?3, ?4, ?5, 0, NULL, ?6) ON CONFLICT DO NOTHING;
		INSERT INTO members AS m (role, name, epoch) VALUES (?1, ?2, ?3)
		ON CONFLICT (role, name) DO UPDATE SET epoch = ?3, serial = 1, revoked = FALSE, signature = NULL WHERE m.epoch < ?3`,
		g.Role, g.Name, g.Epoch, g.Key[:], g.Signature[:], g.Trusted)
	if err != nil {
		return err
	}
	if later, err := result.RowsAffected(); err != nil || later == 0 {
		return err
	}
	return c.ruled(tx, g.Role, g.Name)
}

// Standing is how a site stands with its readers.
type Standing struct {
	Joined, Down, Held bool
	// Seen is when its agent last came or went, in seconds since 1970, or 0.
	Seen int64
	Terms
}

// Standing returns how a site stands.
func (c *Catalog) Standing(site protocol.Site) (s Standing, err error) {
	err = c.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM grants WHERE role = 'site' AND name = ?1), down, held, seen, `+termColumns+`
		FROM members WHERE role = 'site' AND name = ?1`, site).Scan(append([]any{&s.Joined, &s.Down, &s.Held, &s.Seen}, s.fields()...)...)
	if errors.Is(err, sql.ErrNoRows) || s.Held && c.IsMirror() {
		return Standing{}, nil
	}
	return s, err
}

// Listed returns, in order, up to limit of the sites after one that have asked to be named to readers.
func (c *Catalog) Listed(after string, limit int) ([]Member, error) {
	return database.All(c.db, func(m *Member) []any { return []any{&m.Name, &m.Seen} },
		`SELECT name, seen FROM members WHERE role = 'site' AND listed AND NOT (down OR held) AND name > ? ORDER BY name LIMIT ?`, storable(after), limit)
}
