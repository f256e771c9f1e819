package main

import (
	"context"

	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/claims/database"
	"github.com/superstep-go/superstep/nodes/memory"
	memorypostgres "github.com/superstep-go/superstep/nodes/memory/postgres"
	memorysqlite "github.com/superstep-go/superstep/nodes/memory/sqlite"
)

func memoryIn(ctx context.Context, db *database.Database) (*memory.Store, error) {
	if store, ok := db.Store.(*postgres.Store); ok {
		return memorypostgres.New(ctx, store.Pool())
	}
	return memorysqlite.New(ctx, db.Store.(*sqlite.Store).DB())
}
