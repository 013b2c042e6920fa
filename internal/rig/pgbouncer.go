package rig

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
)

// BehindPgBouncer returns the cluster as a node sees it that reaches the database through a
// PgBouncer with a pool_mode.
func (c Cluster) BehindPgBouncer(mode string) Cluster {
	t := c.t
	t.Helper()
	pgbouncer := Need(t, "pgbouncer", "/usr/sbin/pgbouncer")
	database, err := url.Parse(c.Database)
	if err != nil {
		t.Fatal(err)
	}
	port := FreePort(t)
	settings := fmt.Sprintf("[databases]\n* = host=%s port=%s user=%s\n[pgbouncer]\n"+
		"listen_addr = 127.0.0.1\nlisten_port = %s\nunix_socket_dir =\nauth_type = any\npool_mode = %s\ndefault_pool_size = 60\n",
		database.Hostname(), database.Port(), database.User.Username(), port, mode)
	name := filepath.Join(t.TempDir(), "pgbouncer.ini")
	if err := os.WriteFile(name, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{name}
	if os.Geteuid() == 0 {
		// It reads its settings, and then must give up root.
		args = append(args, "--user=nobody")
	}
	process := StartBinary(t, nil, pgbouncer, args...)
	database.Host = net.JoinHostPort("127.0.0.1", port)
	c.Database = database.String()
	Eventually(t, "PgBouncer answers", func() bool {
		if !process.Running() {
			t.Fatal(process.Stderr())
		}
		return Query(c.Database, "SELECT 1") == nil
	})
	return c
}
