package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/fieldcast/fieldcast/home-server/internal/postgres"
	"github.com/fieldcast/fieldcast/internal/database"
)

// Migrated ends the name of each object that a migration has uploaded.
const Migrated = "migrated"

// migrating is the setting that keeps nodes from making a new home of a database that awaits one.
const migrating = "migrating"

// replaced are the columns of a cluster that do not come from an embedded catalog as they stand there.
var replaced = map[string]string{
	"pieces.object":  `site || '/' || lower(hex(piece)) || '.` + Migrated + `'`,
	"members.online": `0`,
}

// MoveTo has upload fill the store, and then copies an embedded catalog to an empty database, all or none.
func (c *Catalog) MoveTo(ctx context.Context, server *postgres.Server, upload func() error) error {
	db, err := server.Open(true, clusterSchema, clusterSchema2)
	if err != nil {
		return err
	}
	defer db.Close()
	if seed, err := (&Catalog{db: db}).setting("identity"); err != nil {
		return err
	} else if string(seed) == string(c.Identity.Seed()) {
		return errors.New("the database holds this home already: start `home-server serve` with --database and --blobs")
	} else if seed != nil {
		return errors.New("the database holds another home, which is not overwritten: name an empty one")
	}
	if err := db.Write(func(tx *sql.Tx) error { return set(tx, migrating, []byte{1}) }); err != nil {
		return err
	}
	if err := upload(); err != nil {
		return err
	}
	tables, err := database.All(c.db, func(name *string) []any { return []any{name} }, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'`)
	if err != nil {
		return err
	}
	conn, err := server.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		for _, table := range tables {
			if err := c.copyTable(ctx, tx, table); err != nil {
				return fmt.Errorf("cannot copy the table %s: %w", table, err)
			}
		}
		_, err := tx.Exec(ctx, `INSERT INTO settings VALUES ('stocked', '\x01'); DELETE FROM settings WHERE name = '`+migrating+`';
			SELECT setval('contents_id_seq', max(id)) FROM contents; SELECT setval('entries_id_seq', max(id)) FROM entries;
			SELECT setval('acts_id_seq', max(id)) FROM acts; ANALYZE `+strings.Join(tables, ", "))
		return err
	})
}

// copyTable keeps the triggers from counting again what the rows have counted.
func (c *Catalog) copyTable(ctx context.Context, tx pgx.Tx, table string) error {
	var columns, types, sources []string
	err := tx.QueryRow(ctx, `SELECT array_agg(column_name::text ORDER BY ordinal_position), array_agg(data_type::text ORDER BY ordinal_position)
		FROM information_schema.columns WHERE table_schema = 'fieldcast' AND table_name = $1`, table).Scan(&columns, &types)
	if err != nil {
		return err
	}
	for _, column := range columns {
		sources = append(sources, cmp.Or(replaced[table+"."+column], column))
	}
	rows, err := c.db.Query(`SELECT ` + strings.Join(sources, ", ") + ` FROM ` + table)
	if err != nil {
		return err
	}
	defer rows.Close()
	if _, err := tx.Exec(ctx, `ALTER TABLE `+table+` DISABLE TRIGGER USER`); err != nil {
		return err
	}
	_, err = tx.CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		values, fields := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			fields[i] = &values[i]
		}
		err := rows.Scan(fields...)
		for i, kind := range types {
			if blob, is := values[i].([]byte); is && blob == nil {
				values[i] = []byte{} // SQLite's driver gives nil for an empty blob, which is not NULL.
			} else if kind == "boolean" {
				values[i] = values[i] != int64(0)
			}
		}
		return values, err
	}))
	if err == nil {
		_, err = tx.Exec(ctx, `ALTER TABLE `+table+` ENABLE TRIGGER USER`)
	}
	return err
}
