package database

import (
	"context"
	"database/sql"
	"errors"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/nodes/memory"
	"github.com/superstep-go/superstep/nodes/memory/sqlite"
)

// Scratch returns a seeded database in memory, which is gone once it is closed.
func Scratch(ctx context.Context, seed backend.Seed) (*Database, *backend.Backend, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, nil, err
	}
	db.SetMaxOpenConns(1) // a second connection would be a second database
	d := &Database{Name: "a scratch database", Store: checkpoint.NewMemory(), Tables: backend.SQLite(db), close: db.Close}
	d.memory = func(ctx context.Context) (*memory.Store, error) { return sqlite.New(ctx, db) }
	b, err := d.Tables.Seed(ctx, seed)
	if err != nil {
		return nil, nil, errors.Join(err, d.Close())
	}
	return d, b, nil
}
