// Package catalog is home's record of members, announced versions, where their
// bytes lie, which version readers get, and how often each path is read and changed.
//
// It lies in SQLite or, for a cluster, in PostgreSQL. The queries are the same for both.
//
// Content is durable before the catalog names it.
package catalog

import (
	"crypto/ed25519"
	"crypto/rand"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fieldcast/fieldcast/internal/database"
	"github.com/fieldcast/fieldcast/internal/rulings"
	"github.com/fieldcast/fieldcast/internal/statedir"
	"github.com/fieldcast/fieldcast/protocol"
)

// Format is the layout of home's data directory.
var Format = statedir.Format{Program: "home-server", Version: 1, Flag: "--data"}

//go:embed schema.sql
var schema string

//go:embed schema2.sql
var schema2 string

//go:embed schema3.sql
var schema3 string

// FileName is the catalog's, within a data directory.
const FileName = "catalog.db"

// Catalog is safe for concurrent use.
type Catalog struct {
	// Identity is this server's key, and Home the one that signs grants. They differ on a mirror.
	Identity ed25519.PrivateKey
	Home     protocol.Key
	// Own is a mirror's grant, or the one that home gives itself.
	Own protocol.Grant
	// Rulings are those of the catalog, as far as this process has heard.
	Rulings *rulings.Book
	// Marked fails unless the content beside the catalog is known to be its own. Ask it before
	// removing a piece. Paired also fails if most of that content is missing. Ask it before
	// forgetting a piece. Package pairing sets both.
	Marked, Paired func() error

	db *database.DB
	// shared says that db is PostgreSQL, in which process tells this one from the others.
	shared  bool
	process string
	turns   [256]sync.Mutex
	random  io.Reader
	watcher Watcher
	cache   cache
	pins    pins
	run     runState
	// changes counts the transactions of this process that an older copy of the catalog would lack.
	changes atomic.Int64
	// words has the mirrors as they were last parsed, by their text.
	words atomic.Value

	saving  chan struct{}
	readsMu sync.Mutex
	reads   map[key]int
}

type key struct {
	site protocol.Site
	path protocol.Path
}

// Exists reports whether dir holds a catalog.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, FileName))
	return !errors.Is(err, fs.ErrNotExist)
}

// ErrNoKey says that a catalog is missing or empty.
var ErrNoKey = database.ErrEmpty

func migrations() []string { return []string{schema, schema2, schema3} }

// Open opens the catalog in dir, and gives a new one an identity.
func Open(dir string, random io.Reader) (*Catalog, error) {
	db, err := database.Open(filepath.Join(dir, FileName), migrations()...)
	if err != nil {
		return nil, err
	}
	if err := createKey(db, random); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return open(db, false, random)
}

// OpenExisting opens the catalog in dir, also on a full disk. For one that has no identity,
// the error matches ErrNoKey.
func OpenExisting(dir string, random io.Reader) (*Catalog, error) {
	name := filepath.Join(dir, FileName)
	db, err := database.OpenExisting(name, migrations()...)
	if err != nil {
		return nil, err
	}
	seed, err := (&Catalog{db: db}).setting("identity")
	if err == nil && seed == nil {
		err = fmt.Errorf("%s %w", name, ErrNoKey)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return open(db, false, random)
}

// createKey gives a catalog an identity, unless it has one.
func createKey(db *database.DB, random io.Reader) error {
	seed := make([]byte, ed25519.SeedSize)
	if _, err := io.ReadFull(random, seed); err != nil {
		return err
	}
	return db.Write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`INSERT INTO settings VALUES ('identity', ?) ON CONFLICT DO NOTHING`, seed)
		return err
	})
}

// open closes db if it fails.
func open(db *database.DB, shared bool, random io.Reader) (*Catalog, error) {
	c := &Catalog{db: db, shared: shared, process: rand.Text(), random: random, saving: make(chan struct{}, 1), reads: map[key]int{},
		pins: pins{counts: map[int64]int{}}, watcher: Watcher{func(protocol.Site, []protocol.Path) {}, func() {}, func(protocol.Site) {}}}
	c.Marked = func() error { return nil }
	c.Paired = c.Marked
	c.cache.init()
	if err := c.identify(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return c, nil
}

// identify reads whose catalog this is.
func (c *Catalog) identify() error {
	seed, err := c.setting("identity")
	joined, failure := c.setting("mirror")
	if err = errors.Join(err, failure); err != nil {
		return err
	} else if len(seed) != ed25519.SeedSize {
		return errors.New("the catalog's key is damaged: restore a backup")
	}
	c.Identity = ed25519.NewKeyFromSeed(seed)
	if c.Own = (protocol.Grant{}); joined == nil {
		c.Home = protocol.KeyOf(c.Identity)
		c.Own = protocol.HomeGrant(c.Home).Signed(c.Identity)
	} else if err := json.Unmarshal(joined, &standing{&c.Home, &c.Own}); err != nil {
		return err
	}
	c.Rulings = rulings.New(c.Home)
	return c.load(`TRUE`)
}

// setting returns nil for one that was never set.
func (c *Catalog) setting(name string) (value []byte, err error) {
	err = c.db.QueryRow(`SELECT (SELECT value FROM settings WHERE name = ?)`, name).Scan(&value)
	return value, err
}

func set(tx *sql.Tx, name string, value []byte) error {
	_, err := tx.Exec(`INSERT INTO settings VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2`, name, value)
	return err
}

// Close saves the reads counted so far, if there is room for them, and closes the catalog.
func (c *Catalog) Close() error {
	err := c.SaveReads()
	if database.IsFull(err) {
		err = nil
	}
	return errors.Join(err, c.db.Close())
}

// PeerURLs returns what Start last recorded, if anything.
func (c *Catalog) PeerURLs() ([]string, error) {
	urls, err := c.setting("peer-urls")
	return strings.Fields(string(urls)), err
}

// Snapshot writes the catalog as it stands to a new directory.
func (c *Catalog) Snapshot(dir string) error {
	name := filepath.Join(dir, FileName)
	// It holds home's key, so SQLite is not left to choose its permissions.
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(name, nil, 0o600)); err != nil {
		return err
	}
	_, err := c.db.Exec(`VACUUM INTO ?`, name)
	return err
}
