package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// prepareSession sets up a new connection. A pooler would refuse these settings as startup parameters.
//
// Plans are kept, and one that was made while a table was small would go on reading all of it.
// So sequential scans are off.
func prepareSession(ctx context.Context, conn *pgconn.PgConn) error {
	ctx, release := context.WithTimeout(ctx, Silence)
	defer release()
	return conn.Exec(ctx, fmt.Sprintf(`SET search_path = fieldcast; SET default_transaction_isolation = 'read committed';
		SET idle_in_transaction_session_timeout = %d; SET enable_seqscan = off; SET jit = off`, Silence.Milliseconds())).Close()
}

var errSharedSessions = errors.New("a pooler in transaction or statement mode is in the way, and nodes must listen and hold locks: " +
	"set its pool_mode to session, or connect to PostgreSQL directly")

// requireOwnSessions fails if connections share PostgreSQL's sessions. It asks two of them in
// turn for their server processes, and sets nothing that another client of a pooler could inherit.
func (s *Server) requireOwnSessions() error {
	ctx, release := context.WithTimeout(context.Background(), max(s.config.ConnectTimeout, time.Minute))
	defer release()
	config := s.config.Config.Copy()
	config.AfterConnect = nil
	var conns [2]*pgconn.PgConn
	for i := range conns {
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		conns[i] = conn
	}
	var processes [4]string
	for i := range processes {
		results, err := conns[i%2].Exec(ctx, `SELECT pg_backend_pid()`).ReadAll()
		if err != nil {
			return err
		}
		processes[i] = string(results[0].Rows[0][0])
	}
	if processes[0] == processes[1] || processes[0] != processes[2] || processes[1] != processes[3] {
		return errSharedSessions
	}
	return nil
}
