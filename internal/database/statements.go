package database

import (
	"context"
	"database/sql/driver"
	"net/url"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
)

// connector opens connections that keep their statements prepared. Parsing them anew
// would take half of the time that a small file costs. Queries are constants, so they are few.
type connector func() (*conn, error)

func (connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	opened, err := c()
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// connect opens a file with the driver's options.
func connect(name, options string) (*conn, error) {
	source := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(name), "/"), RawQuery: options}
	opened, err := (&sqlite.Driver{}).Open(source.String())
	if err != nil {
		return nil, err
	}
	return &conn{opened.(plainConn), map[string]statement{}}, nil
}

type plainConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// sqliteWords lets a query that PostgreSQL runs too use its names.
var sqliteWords = strings.NewReplacer("greatest(", "max(", "least(", "min(", "text_of(", "(")

type conn struct {
	plainConn
	prepared map[string]statement
}

func (c *conn) statement(query string) (statement, error) {
	if c.prepared[query] == nil {
		s, err := c.Prepare(sqliteWords.Replace(query))
		if err != nil {
			return nil, err
		}
		c.prepared[query] = s.(statement)
	}
	return c.prepared[query], nil
}

// ExecContext takes each semicolon for the end of a statement, unless there are no
// arguments, as in a schema.
func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (result driver.Result, err error) {
	if len(args) == 0 {
		return c.plainConn.ExecContext(ctx, query, nil)
	}
	for part := range strings.SplitSeq(query, ";") {
		s, err := c.statement(part)
		if err != nil {
			return nil, err
		}
		if result, err = s.ExecContext(ctx, args); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// QueryContext's rows must be closed before the same query runs again in a transaction.
func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(ctx, args)
}

// Close may be called twice.
func (c *conn) Close() error {
	if c.prepared == nil {
		return nil
	}
	for _, s := range c.prepared {
		_ = s.Close() // It only repeats the statement's last error.
	}
	c.prepared = nil
	return c.plainConn.Close()
}
