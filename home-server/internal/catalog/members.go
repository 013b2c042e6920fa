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

// Invite makes an invite that carries urls.
func (c *Catalog) Invite(name protocol.Name, role protocol.Role, urls []string, lifetime time.Duration) (protocol.Invite, error) {
	invite := protocol.Invite{Name: name, URLs: urls, Home: protocol.KeyOf(c.Identity)}
	if _, err := io.ReadFull(c.random, invite.Secret[:]); err != nil {
		return invite, err
	}
	secret := sha256.Sum256(invite.Secret[:])
	return invite, c.db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`INSERT INTO invites VALUES (?, ?, ?, ?, NULL)`, secret[:], role, name, time.Now().Add(lifetime).Unix())
		return err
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
	err := c.db.Write(func(tx *sql.Tx) error {
		var expires int64
		var holder protocol.Key
		err := tx.QueryRow(`SELECT role, name, expires, coalesce(epoch, 0), key
			FROM invites LEFT JOIN grants USING (role, name, epoch) WHERE secret = ?`, hashed[:]).
			Scan(&grant.Role, &grant.Name, &expires, &grant.Epoch, database.Into(holder[:]))
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return protocol.Errorf(protocol.CodeInviteInvalid, "this home server did not issue the invite: ask its operator for a new one")
		case err != nil:
			return err
		case grant.Role != role:
			return protocol.Errorf(protocol.CodeInviteInvalid, "the invite is for a %s, not a %s: make one with `home-server invite NAME --role %s`", grant.Role, role, role)
		case grant.Epoch != 0 && holder != key:
			return protocol.Errorf(protocol.CodeInviteUsed, "the invite was already used: ask for a new one")
		case grant.Epoch != 0:
			grant = grant.Signed(c.Identity)
			return checkCurrent(tx, grant)
		case time.Now().Unix() >= expires:
			return protocol.Errorf(protocol.CodeInviteExpired, "the invite expired on %s: ask for a new one", time.Unix(expires, 0).UTC().Format("2006-01-02 at 15:04 UTC"))
		}
		previous, err := currentEpoch(tx, role, grant.Name)
		if err != nil {
			return err
		}
		grant.Epoch = previous.Next(tiebreak)
		grant = grant.Signed(c.Identity)
		if _, err := tx.Exec(`UPDATE invites SET epoch = ? WHERE secret = ?`, grant.Epoch, hashed[:]); err != nil {
			return err
		}
		return record(tx, grant)
	})
	return grant, err
}

// Admit fails if a later join has fenced the holder of a verified grant. A grant
// that the catalog lacks, as after a restore from backup, is recorded.
func (c *Catalog) Admit(grant protocol.Grant) error {
	return c.db.Write(func(tx *sql.Tx) error {
		if err := checkCurrent(tx, grant); err != nil {
			return err
		}
		return record(tx, grant)
	})
}

// HasSite reports whether a site has joined.
func (c *Catalog) HasSite(site protocol.Site) (bool, error) {
	epoch, err := currentEpoch(c.db, protocol.RoleSite, protocol.Name(site))
	return epoch != 0, err
}

func record(tx *sql.Tx, g protocol.Grant) error {
	_, err := tx.Exec(`INSERT OR IGNORE INTO grants VALUES (?, ?, ?, ?, ?, 0)`, g.Role, g.Name, g.Epoch, g.Key[:], g.Signature[:])
	return err
}

func currentEpoch(q database.Querier, role protocol.Role, name protocol.Name) (epoch protocol.Epoch, err error) {
	err = q.QueryRow(`SELECT coalesce(max(epoch), 0) FROM grants WHERE role = ? AND name = ?`, role, name).Scan(&epoch)
	return epoch, err
}

func checkCurrent(q database.Querier, grant protocol.Grant) error {
	current, err := currentEpoch(q, grant.Role, grant.Name)
	if err == nil && current > grant.Epoch {
		return Fenced(grant.Name)
	}
	return err
}

// Fenced is what a device is told once its name has joined again.
func Fenced(name protocol.Name) error {
	return protocol.Errorf(protocol.CodeFenced, "%s has joined again from another device: to use this one, join it with a new invite", name)
}
