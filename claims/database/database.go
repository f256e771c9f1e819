// Package database opens the one database that holds both UnderCover's records
// and the graph's checkpoints: a SQLite file, or Postgres.
package database

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/superstep-go/superstep/claims/backend"
)

type Database struct {
	Tables *backend.Tables
	Close  func() error
}

func Open(ctx context.Context, where string) (*Database, error) {
	if strings.HasPrefix(where, "postgres") {
		config, err := pgxpool.ParseConfig(where)
		if err != nil {
			return nil, err
		}
		config.MaxConns = 10
		config.ConnConfig.ConnectTimeout = 10 * time.Second
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
		pool, err := pgxpool.NewWithConfig(ctx, config)
		db := stdlib.OpenDBFromPool(pool)
		return &Database{backend.Postgres(db), func() error { pool.Close(); return db.Close() }}, err
	}
	db, err := sql.Open("sqlite", where+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_txlock=immediate")
	db.SetMaxOpenConns(1)
	return &Database{backend.SQLite(db), db.Close}, err
}
