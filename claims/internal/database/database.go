// Package database opens the one database that holds both UnderCover's records
// and the graph's checkpoints: a SQLite file, or Postgres.
package database

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/internal/anystore"
)

// A Database is open until it is closed.
type Database struct {
	// Name says which database this is. It never holds a password.
	Name   string
	Store  checkpoint.Store
	Tables *backend.Tables
	close  func() error
}

// Open opens a postgres:// URL, or else the SQLite file at a path. The tables
// borrow the store's connections: on Postgres one pool of ten, however many
// agents run, which is safe behind a transaction pooler.
func Open(ctx context.Context, where string) (*Database, error) {
	store, name, err := anystore.Open(ctx, where)
	if err != nil {
		return nil, err
	}
	d := &Database{Name: name, Store: store, close: store.Close}
	switch store := store.(type) {
	case *sqlite.Store:
		d.Tables = backend.SQLite(store.DB())
	case *postgres.Store:
		db := stdlib.OpenDBFromPool(store.Pool())
		d.Tables, d.close = backend.Postgres(db), func() error { return errors.Join(db.Close(), store.Close()) }
	}
	return d, nil
}

// Close closes the store and the tables.
func (d *Database) Close() error { return d.close() }
