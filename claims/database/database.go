// Package database opens the one database that holds both UnderCover's records
// and the graph's checkpoints: a SQLite file, or Postgres.
package database

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/claims/backend"
)

// A Database is open until it is closed.
type Database struct {
	// Name says which database this is. It never holds a password.
	Name   string
	Store  checkpoint.Store
	Tables *backend.Tables
	close  func() error
}

// notPath matches what was meant as a connection string. Taking it for a path
// would make a file whose name holds a password.
var notPath = regexp.MustCompile(`://|^(?i:postgres(ql)?|sqlite3?|file):|^[a-z_]+ ?=`)

// Open opens a postgres:// URL, or else the SQLite file at a path.
func Open(ctx context.Context, where string) (*Database, error) {
	switch url := strings.TrimSpace(where); {
	case strings.HasPrefix(url, "postgres://"), strings.HasPrefix(url, "postgresql://"):
		return openPostgres(ctx, url)
	case notPath.MatchString(url):
		return nil, errors.New("want the path of a SQLite file, or a URL that begins with postgres://")
	}
	store, err := sqlite.Open(ctx, where)
	if err != nil {
		return nil, err
	}
	return &Database{Name: "SQLite file " + where, Store: store, Tables: backend.SQLite(store.DB()), close: store.Close}, nil
}

// openPostgres lends the store's pool to the backend. It has ten connections,
// however many agents run, and is safe behind a transaction pooler.
func openPostgres(ctx context.Context, url string) (*Database, error) {
	store, err := postgres.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	db, config := stdlib.OpenDBFromPool(store.Pool()), store.Pool().Config().ConnConfig
	return &Database{
		Name:   fmt.Sprintf("Postgres at %s:%d/%s", config.Host, config.Port, config.Database),
		Store:  store,
		Tables: backend.Postgres(db),
		close:  func() error { return errors.Join(db.Close(), store.Close()) },
	}, nil
}

// Close closes the store and the tables.
func (d *Database) Close() error { return d.close() }
