// Package sqliteworker runs a [worker.Worker] on a SQLite file, in one process and
// with nothing to set up. Runs that a crash left behind go on at the next start.
//
// River's tables keep their usual names, so a program with a River of its own
// must keep that in another file.
package sqliteworker

import (
	"context"
	"embed"
	"errors"
	"fmt"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/internal/migrate"
	"github.com/superstep-go/superstep/serve/worker"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

//go:embed migrations
var migrations embed.FS

var schema = migrate.Schema{
	Dialect: goose.DialectSQLite3,
	Files:   migrations,
	Version: 4,
	Table:   "superstep_worker_migrations",
	Begin:   "BEGIN IMMEDIATE",
}

// New returns a worker for graphs that are checkpointed in store, and creates or
// upgrades its tables, and River's, in the same file.
func New(ctx context.Context, store *sqlite.Store, config worker.Config) (*worker.Worker, error) {
	if store == nil {
		return nil, errors.New("sqliteworker: New was given a nil store")
	}
	db := newDatabase(store)
	db.joiner, db.driver = store.DB().Driver().(joiner), riversqlite.New(store.DB())
	err := db.prepareTables(ctx)
	if err == nil {
		db.inserter, err = river.NewClient(db.driver, &river.Config{})
	}
	if err != nil {
		return nil, fmt.Errorf("sqliteworker: %w", err)
	}
	return sqldb.Constructors.Worker.(func(context.Context, sqldb.Database, worker.Config) (*worker.Worker, error))(ctx, db, config)
}

// Records returns a reader of the runs in store. It creates and changes nothing, so the
// store may be read-only. checkpointer is store, or [checkpoint.Encrypt] of it.
func Records(store *sqlite.Store, checkpointer checkpoint.Store) *worker.Records {
	tables := `SELECT count(*) FROM pragma_table_info('superstep_runs') WHERE name = 'waits'`
	return sqldb.Constructors.Records.(func(sqldb.Executor, checkpoint.Store, string) *worker.Records)(newDatabase(store), checkpointer, tables)
}

func (db *database) prepareTables(ctx context.Context) error {
	if err := schema.Prepare(ctx, db.store.DB()); err != nil {
		return err
	}
	migrator, err := rivermigrate.New(db.driver, nil)
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}
