// Package pgworker runs a [worker.Worker] on PostgreSQL, where any number of
// processes share the work.
//
// Its tables, and River's, are in the schema "superstep". It needs no option to
// work behind a transaction pooler.
package pgworker

import (
	"context"
	"database/sql/driver"
	"embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/internal/migrate"
	"github.com/superstep-go/superstep/serve/worker"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

const schemaName = "superstep"

//go:embed migrations
var migrations embed.FS

var schema = migrate.Schema{
	Dialect:       goose.DialectPostgres,
	Files:         migrations,
	Version:       4,
	Table:         "superstep.worker_migrations",
	Begin:         migrate.BeginPostgres,
	DriverOptions: []driver.NamedValue{{Value: pgx.QueryExecModeExec}},
}

// New returns a worker for graphs that are checkpointed in store, and creates or
// upgrades its tables. Processes may race to do so. The worker opens connections of
// its own, so that a backlog cannot starve running threads: one more than [postgres.Store.Pool]
// may have, and at least 5.
func New(ctx context.Context, store *postgres.Store, config worker.Config) (*worker.Worker, error) {
	if store == nil {
		return nil, errors.New("pgworker: New was given a nil store")
	}
	db := &database{store: store}
	if err := db.connect(ctx); err != nil {
		return nil, fmt.Errorf("pgworker: %w", err)
	}
	if err := db.prepare(ctx); err != nil {
		db.Close()
		return nil, fmt.Errorf("pgworker: %w", err)
	}
	return sqldb.Constructors.Worker.(func(context.Context, sqldb.Database, worker.Config) (*worker.Worker, error))(ctx, db, config)
}

// Records returns a reader of the runs in store. It creates and changes nothing, so the
// store may be read-only. checkpointer is store, or [checkpoint.Encrypt] of it.
func Records(store *postgres.Store, checkpointer checkpoint.Store) *worker.Records {
	tables := `SELECT count(*) FROM pg_attribute WHERE attrelid = to_regclass('superstep.runs') AND attname = 'waits'`
	db := &database{store: store, pool: store.Pool()}
	return sqldb.Constructors.Records.(func(sqldb.Executor, checkpoint.Store, string) *worker.Records)(db, checkpointer, tables)
}

// connect makes a pool like the store's, which prepares statements only if no pooler
// is in the way. A pooler is known by the process id that it makes up.
func (db *database) connect(ctx context.Context) error {
	err := postgres.Retry(ctx, func() error {
		return db.store.Pool().AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			var pid int64
			err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid)
			db.direct = pid == int64(conn.Conn().PgConn().PID())
			return err
		})
	})
	if err != nil {
		return err
	}
	config := db.store.Pool().Config()
	config.MaxConns, config.MinConns, config.MinIdleConns = max(config.MaxConns+1, 5), 0, 0
	settings := config.ConnConfig
	settings.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	settings.DescriptionCacheCapacity, settings.StatementCacheCapacity = 128, 128
	if db.direct {
		settings.DefaultQueryExecMode = pgx.QueryExecModeCacheStatement
		config.MaxConns -= 2 // River and Listen each take a connection out of the pool
	}
	db.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	return err
}

func (db *database) prepare(ctx context.Context) (err error) {
	db.driver = riverpgxv5.New(db.pool)
	if db.inserter, err = river.NewClient(db.driver, &river.Config{Schema: schemaName, FetchCooldown: river.FetchCooldownMin}); err != nil {
		return err
	}
	std := stdlib.OpenDBFromPool(db.pool)
	defer std.Close()
	return postgres.Retry(ctx, func() error {
		if err := schema.Prepare(ctx, std); err != nil {
			return err
		}
		return db.prepareRiver(ctx)
	})
}

// prepareRiver holds the migration lock on one connection while River, which
// needs a transaction for each of its steps, migrates on another.
func (db *database) prepareRiver(ctx context.Context) error {
	migrator, err := rivermigrate.New(db.driver, &rivermigrate.Config{Schema: schemaName})
	if err != nil {
		return err
	}
	if state, err := migrator.Validate(ctx, nil); err == nil && state.OK {
		return nil
	}
	return pgx.BeginTxFunc(ctx, db.pool, pgx.TxOptions{BeginQuery: migrate.BeginPostgres}, func(pgx.Tx) error {
		_, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		return err
	})
}
