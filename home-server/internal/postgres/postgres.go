// Package postgres lets the catalog's queries run on PostgreSQL, in the schema "fieldcast".
package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/fieldcast/fieldcast/home-server/internal/outage"
	"github.com/fieldcast/fieldcast/internal/database"
)

const (
	// Silence is how long PostgreSQL lets a process that says nothing keep its locks.
	Silence = 10 * time.Second
	// Payload is what a notice may hold beside its few short fields. NOTIFY takes under 8,000 bytes.
	Payload = 7500
	// A node has so many connections, and one to listen on.
	readers, writers = 8, 8
	// oldest is the first release with idle_session_timeout.
	oldest = 140000
)

// The spaces of advisory locks.
const schemaLock, nameLocks, NodeLocks = 0x46430, 0x46431, 0x46432

// Server is a database's address.
type Server struct {
	outage.Switch
	config *pgx.ConnConfig
}

// Parse reads the value of --database. Its errors never repeat that, which may hold a password.
func Parse(url string) (*Server, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil || !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, errors.New("--database is not a PostgreSQL URL, or has an option that is not valid: write it like postgres://USER:PASSWORD@HOST:5432/NAME, with % escapes in the password")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = Silence
	}
	config.RuntimeParams["application_name"] = "fieldcast"
	config.AfterConnect = prepareSession
	s := &Server{config: config}
	s.Back()
	return s, nil
}

// Dial opens a connection apart from the pools.
func (s *Server) Dial(ctx context.Context) (*pgx.Conn, error) {
	return pgx.ConnectConfig(ctx, s.config)
}

// Open connects, and applies the migrations that the schema lacks. Unless it may create the
// schema, it fails with ErrEmpty for want of one.
func (s *Server) Open(create bool, migrations ...string) (*database.DB, error) {
	pool := func(size int) *sql.DB {
		db := sql.OpenDB(connector{s})
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		return db
	}
	db := database.Over(pool(readers), pool(writers))
	err := s.requireOwnSessions()
	if err == nil {
		err = db.Write(func(tx *sql.Tx) error { return migrate(tx, create, migrations) })
	}
	if err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("cannot use the database %s at %s: %w", s.config.Database, s.config.Host, plain(err))
	}
	return db, nil
}

// ErrEmpty says that no home has been set up in a database.
var ErrEmpty = errors.New("no home server has run on it: check --database, or start `home-server serve` with it first")

// plain drops the repeats of a failure to connect, which is tried with TLS and without.
func plain(err error) error {
	for {
		inner := errors.Unwrap(err)
		if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) > 0 {
			inner = joined.Unwrap()[len(joined.Unwrap())-1]
		}
		if inner == nil {
			return err
		}
		err = inner
	}
}

func migrate(tx *sql.Tx, create bool, migrations []string) error {
	var release, version int
	var encoding string
	if _, err := tx.Exec(`SELECT pg_advisory_xact_lock(CAST(? AS INTEGER), 0)`, schemaLock); err != nil {
		return err
	}
	var exists bool
	err := tx.QueryRow(`SELECT current_setting('server_version_num'), current_setting('server_encoding'),
		EXISTS (SELECT 1 FROM pg_tables WHERE schemaname = 'fieldcast' AND tablename = 'format')`).Scan(&release, &encoding, &exists)
	switch {
	case err != nil:
	case release < oldest || encoding != "UTF8":
		err = fmt.Errorf("it is PostgreSQL %d with the encoding %s, and must be 14 or later with UTF8", release/10000, encoding)
	case exists:
		err = tx.QueryRow(`SELECT version FROM format`).Scan(&version)
	case !create:
		err = ErrEmpty
	default:
		_, err = tx.Exec(`CREATE SCHEMA IF NOT EXISTS fieldcast; CREATE TABLE format AS SELECT 0 AS version`)
		if err != nil {
			err = errors.New("its user cannot create the schema fieldcast, which takes the privilege CREATE: " + plain(err).Error())
		}
	}
	if err == nil && version > len(migrations) {
		err = fmt.Errorf("it has format %d, newer than this program's %d: upgrade the program", version, len(migrations))
	}
	for ; version < len(migrations) && err == nil; version++ {
		_, err = tx.Exec(fmt.Sprintf("%s; UPDATE format SET version = %d", migrations[version], version+1))
	}
	return err
}

// Lock keeps other transactions off some names until tx ends. Call it once in a transaction:
// it takes its locks in order, so that none deadlocks. Names share 1,024 locks, which
// PostgreSQL's table of locks has room for.
func Lock[Name ~string](tx *sql.Tx, names ...Name) error {
	keys := []uint32{}
	for _, name := range names {
		keys = append(keys, crc32.ChecksumIEEE([]byte(name))%1024)
	}
	slices.Sort(keys)
	list, err := json.Marshal(slices.Compact(keys))
	if err == nil {
		_, err = tx.Exec(`SELECT pg_advisory_xact_lock(CAST(? AS INTEGER), CAST(value AS INTEGER)) FROM json_each(?)`, nameLocks, string(list))
	}
	return err
}

// Notify sends a value as JSON to all who listen, when tx commits.
func Notify(tx *sql.Tx, channel string, value any) error {
	payload, err := json.Marshal(value)
	if err == nil {
		_, err = tx.Exec(`SELECT pg_notify(?, ?)`, channel, string(payload))
	}
	return err
}
