package scratchpg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Pooler is a pgbouncer in transaction mode in front of one database. It
// hands out its server connections in turn, so that a client which relies on
// session state fails at once rather than under load.
type Pooler struct {
	*sandbox
	user, database string
}

const poolerConfig = `[databases]
* = host=%s port=%d user=%s %s

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
default_pool_size = 10
max_client_conn = 500
pidfile = pid
logfile = %s
`

// StartPooler starts a pooler for the database at url.
func StartPooler(ctx context.Context, url string) (*Pooler, error) {
	pgbouncer, err := findProgram("pgbouncer")
	if err != nil {
		return nil, err
	}
	target, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	box, err := newSandbox("sh", "-c", `kill -KILL "$(cat pid)"`)
	if err != nil {
		return nil, err
	}
	var password string
	if target.Password != "" {
		password = "password='" + strings.ReplaceAll(target.Password, "'", "''") + "'"
	}
	config := fmt.Appendf(nil, poolerConfig, target.Host, target.Port, target.User, password, box.port, logFile)
	err = os.WriteFile(filepath.Join(box.dir, "pgbouncer.ini"), config, 0o644) // the directory is private
	if err == nil {
		err = box.run(ctx, pgbouncer, "--daemon", "pgbouncer.ini")
	}
	if err == nil {
		err = box.awaitPort(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, box.Close())
	}
	return &Pooler{sandbox: box, user: target.User, database: target.Database}, nil
}

// URL names the database through the pooler.
func (p *Pooler) URL() string { return p.url(p.user, p.database) }
