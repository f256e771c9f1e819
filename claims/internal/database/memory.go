package database

import (
	"context"
	"fmt"

	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/nodes/memory"
	pgmemory "github.com/superstep-go/superstep/nodes/memory/postgres"
	sqlitememory "github.com/superstep-go/superstep/nodes/memory/sqlite"
)

// Memory returns the long-term memory, which shares the store's connections.
func (d *Database) Memory(ctx context.Context) (*memory.Store, error) {
	switch store := d.Store.(type) {
	case *sqlite.Store:
		return sqlitememory.New(ctx, store.DB())
	case *postgres.Store:
		return pgmemory.New(ctx, store.Pool())
	}
	return nil, fmt.Errorf("a %T has no database for a memory", d.Store)
}
