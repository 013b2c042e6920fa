package catalog

import (
	"cmp"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/fieldcast/fieldcast/home-server/internal/blob"
	"github.com/fieldcast/fieldcast/home-server/internal/postgres"
	"github.com/fieldcast/fieldcast/internal/database"
)

//go:embed cluster.sql
var clusterSchema string

//go:embed cluster2.sql
var clusterSchema2 string

var errMigrating = errors.New("a move to this database has not finished: run `home-server migrate` again or, to give that up, drop the schema fieldcast")

// Connect opens the catalog of a cluster. With create, it sets up one that is new.
func Connect(server *postgres.Server, create bool, random io.Reader) (*Catalog, error) {
	db, err := server.Open(create, clusterSchema, clusterSchema2)
	if err != nil {
		return nil, err
	}
	bare := &Catalog{db: db}
	if mark, err := bare.setting(migrating); mark != nil || err != nil {
		return nil, errors.Join(cmp.Or(err, errMigrating), db.Close())
	}
	if seed, err := bare.setting("identity"); seed == nil && !create {
		return nil, errors.Join(cmp.Or(err, fmt.Errorf("cannot use the database: %w", postgres.ErrEmpty)), db.Close())
	}
	if err := createKey(db, random); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return open(db, true, random)
}

// Shared returns a cluster's database, for the tables of its nodes.
func (c *Catalog) Shared() *database.DB { return c.db }

// Stocked reports whether a cluster has been given its store.
func (c *Catalog) Stocked() (bool, error) {
	mark, err := c.setting("stocked")
	return mark != nil, err
}

// Stock records that it has.
func (c *Catalog) Stock() error {
	return c.db.Write(func(tx *sql.Tx) error { return set(tx, "stocked", []byte{1}) })
}

// Object returns the name of the object that holds a piece. Without one, the error matches fs.ErrNotExist.
func (c *Catalog) Object(piece blob.Name) (object string, err error) {
	err = c.db.QueryRow(`SELECT object FROM pieces WHERE site = ? AND piece = ?`, piece.Site, piece.Digest[:]).Scan(&object)
	if errors.Is(err, sql.ErrNoRows) {
		err = fs.ErrNotExist
	}
	return object, err
}

// InTrash reports whether an object has been let go, and is yet to be deleted.
func (c *Catalog) InTrash(object string) (found bool, err error) {
	err = c.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM trash WHERE object = ?)`, object).Scan(&found)
	return found, err
}

// EmptyTrash has remove delete the objects that have been let go.
func (c *Catalog) EmptyTrash(remove func(object string) error) error {
	for {
		objects, err := database.All(c.db, func(o *string) []any { return []any{o} }, `SELECT object FROM trash LIMIT ?`, garbageAtOnce)
		if err != nil || len(objects) == 0 {
			return err
		}
		if err := c.Marked(); err != nil {
			return err
		}
		var removing errgroup.Group
		removing.SetLimit(8)
		for _, object := range objects {
			removing.Go(func() error { return remove(object) })
		}
		list, err := json.Marshal(objects)
		if err = cmp.Or(removing.Wait(), err); err == nil {
			_, err = c.db.Exec(`DELETE FROM trash WHERE object IN (SELECT value FROM json_each(?))`, string(list))
		}
		if err != nil {
			return err
		}
	}
}

// Reap forgets the nodes whose connections have ended, and with them their sessions.
func (c *Catalog) Reap() error {
	_, err := c.db.Exec(`DELETE FROM nodes WHERE pg_try_advisory_xact_lock(CAST(? AS INTEGER), id)`, postgres.NodeLocks)
	return err
}

// Serving reports whether any node runs.
func (c *Catalog) Serving() (serving bool, err error) {
	if err = c.Reap(); err == nil {
		err = c.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM nodes)`).Scan(&serving)
	}
	return serving, err
}
