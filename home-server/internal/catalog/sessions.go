package catalog

import (
	"database/sql"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

// runState is what a running server records of itself. It is also kept in memory, so that a
// write that fails, as on a full disk, can be made up for.
type runState struct {
	mu       sync.Mutex
	peerURLs []string
	quota    int64
	// sessions counts those of a server that is alone on its catalog.
	sessions map[memberName]int
	// unsaved says that the catalog lacks some of this.
	unsaved bool
}

type memberName struct {
	role protocol.Role
	name protocol.Name
}

// Start records the addresses that a server's invites carry, and its quota. One that is
// alone on its catalog begins with no sessions. If it fails, SaveRun tries again.
func (c *Catalog) Start(peerURLs []string, quota int64) error {
	c.run.mu.Lock()
	c.run.peerURLs = peerURLs
	c.run.quota = quota
	c.run.sessions = map[memberName]int{}
	c.run.unsaved = true
	c.run.mu.Unlock()
	return c.SaveRun()
}

// Count adds to the sessions of a grant's name, on a server that has been started. If it
// fails, SaveRun tries again.
func (c *Catalog) Count(grant protocol.Grant, sessions int) error {
	c.run.mu.Lock()
	defer c.run.mu.Unlock()
	who := memberName{grant.Role, grant.Name}
	c.run.sessions[who] += sessions
	online := c.run.sessions[who]
	if online == 0 {
		delete(c.run.sessions, who)
	}
	err := c.db.Write(func(tx *sql.Tx) error { return setOnline(tx, who, online) })
	if err != nil {
		c.run.unsaved = true
	}
	return err
}

func setOnline(tx *sql.Tx, who memberName, sessions int) error {
	_, err := tx.Exec(`UPDATE members SET online = ?, seen = ? WHERE role = ? AND name = ?`, sessions, time.Now().Unix(), who.role, who.name)
	return err
}

// SaveRun writes what Start and Count could not.
func (c *Catalog) SaveRun() error {
	c.run.mu.Lock()
	defer c.run.mu.Unlock()
	if !c.run.unsaved {
		return nil
	}
	err := c.db.Write(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`UPDATE members SET online = 0 WHERE online > 0 AND ?`, !c.shared); err != nil {
			return err
		}
		for who, sessions := range c.run.sessions {
			if err := setOnline(tx, who, sessions); err != nil {
				return err
			}
		}
		return errors.Join(
			set(tx, "peer-urls", []byte(strings.Join(c.run.peerURLs, " "))),
			set(tx, "quota", strconv.AppendInt(nil, c.run.quota, 10)))
	})
	c.run.unsaved = err != nil
	return err
}
