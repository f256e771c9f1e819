package database

import (
	"context"
	"database/sql"
	"errors"

	"github.com/superstep-go/superstep/claims/internal/backend"
)

// Scratch returns a backend in memory, for copies of claims. It is gone once db is closed.
func Scratch(ctx context.Context, seed backend.Seed) (_ *backend.Backend, db *sql.DB, err error) {
	if db, err = sql.Open("sqlite", ":memory:"); err != nil {
		return nil, nil, err
	}
	db.SetMaxOpenConns(1) // a second connection would be a second database
	b, err := backend.SQLite(db).Seed(ctx, seed)
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	return b, db, nil
}
