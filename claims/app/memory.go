package app

import (
	"context"
	"fmt"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/nodes/memory"
	pgmemory "github.com/superstep-go/superstep/nodes/memory/postgres"
	sqlitememory "github.com/superstep-go/superstep/nodes/memory/sqlite"
)

// OpenMemory returns the memory that shares a store's database and connections.
func OpenMemory(ctx context.Context, store checkpoint.Store) (*memory.Store, error) {
	switch store := store.(type) {
	case *sqlite.Store:
		return sqlitememory.New(ctx, store.DB())
	case *postgres.Store:
		return pgmemory.New(ctx, store.Pool())
	}
	return nil, fmt.Errorf("a %T has no database for a memory", store)
}
