package catalog

import (
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// A phone is the device of a site of its own, so it is fenced, revoked and taken down as an agent is.

// InviteCamera returns the token of a site's link, and voids any earlier one.
func (c *Catalog) InviteCamera(name protocol.Name, lifetime time.Duration) (token string, err error) {
	token = strings.ToLower(rand.Text())
	return token, c.write(name, func(tx *sql.Tx) error {
		var agents bool
		err := tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM grants WHERE role = 'site' AND name = ?1 AND camera IS NULL)
			OR EXISTS (SELECT 1 FROM invites WHERE role = 'site' AND name = ?1 AND expires > ?2)`, name, time.Now().Unix()).Scan(&agents)
		if agents {
			return fmt.Errorf("%s is an agent's site: give the camera a name of its own, such as %[1]s-phone", name)
		}
		previous, failure := ruling(tx, protocol.RoleSite, name)
		if err = errors.Join(err, failure); err != nil {
			return err
		}
		grant := protocol.Grant{Role: protocol.RoleSite, Name: name, Key: sha256.Sum256([]byte(token)), Epoch: previous.Epoch.Next(0)}
		if err := c.record(tx, grant); err != nil {
			return err
		}
		_, err = tx.Exec(`UPDATE grants SET camera = ? WHERE role = 'site' AND name = ? AND epoch = ?`, time.Now().Add(lifetime).Unix(), name, grant.Epoch)
		return errors.Join(err, c.note(tx, "invited", name, "camera"))
	})
}

// Camera returns the epoch in which a token lets a phone go live as a site, and for how many more
// seconds, or why it does not.
func (c *Catalog) Camera(site protocol.Site, token string) (epoch protocol.Epoch, seconds int64, err error) {
	digest := sha256.Sum256([]byte(token))
	now := time.Now().Unix()
	var expires int64
	err = c.db.QueryRow(`SELECT epoch, camera FROM grants WHERE key = ? AND camera > ? AND name = ?`, digest[:], now, site).Scan(&epoch, &expires)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, 0, protocol.Errorf(protocol.CodeForbidden, "this link is incomplete or has expired: ask for a new one")
	} else if err != nil {
		return 0, 0, err
	}
	if barred := checkCurrent(c.db, protocol.Grant{Role: protocol.RoleSite, Name: protocol.Name(site), Epoch: epoch}); protocol.CodeOf(barred) != "" {
		return 0, 0, protocol.Errorf(protocol.CodeForbidden, "this link was revoked or replaced: ask for a new one")
	} else if barred != nil {
		return 0, 0, barred
	}
	return epoch, expires - now, nil
}
