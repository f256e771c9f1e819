// Package postgres keeps threads in PostgreSQL 15 or later, where any number of
// processes can share them.
//
//	store, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"))
//	if err != nil {
//		return err
//	}
//	defer store.Close()
//
// Its tables are in the schema "superstep". It needs no option to work behind a
// transaction pooler such as pgbouncer or Supabase's. A step costs one round
// trip, which steps of other threads share when they come at the same time.
package postgres

import (
	"context"
	"database/sql/driver"
	"embed"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/batch"
	"github.com/superstep-go/superstep/internal/migrate"
)

//go:embed migrations
var migrations embed.FS

var schema = migrate.Schema{
	Dialect:       goose.DialectPostgres,
	Files:         migrations,
	Version:       2,
	Table:         "superstep.migrations",
	Begin:         migrate.BeginPostgres,
	DriverOptions: []driver.NamedValue{{Value: pgx.QueryExecModeExec}},
}

// A Store is a [checkpoint.Store] in a Postgres database.
type Store struct {
	pool     *pgxpool.Pool
	ownsPool bool
	readOnly bool

	claims   batch.Queue[checkpoint.Claim, checkpoint.Grant]
	renewals batch.Queue[checkpoint.Lease, struct{}]
	starts   batch.Queue[*checkpoint.Commit, struct{}]
	commits  batch.Queue[*checkpoint.Commit, struct{}]
	// hookSlots keeps slow hooks from taking every connection.
	hookSlots chan struct{}
	// answered is when a statement last succeeded, in Unix nanoseconds.
	answered atomic.Int64
}

var _ checkpoint.Store = (*Store)(nil)

// Open connects to the database at url, and creates or upgrades the store's
// tables. Processes may race to do so. The url is any connection string that
// pgxpool accepts; pool_max_conns is 10 unless it says otherwise.
func Open(ctx context.Context, url string) (*Store, error) {
	return open(ctx, url, false)
}

// OpenReadOnly connects to a database that already has the store's tables. It
// creates, changes and locks nothing, so a role that may only SELECT is enough.
// The store's writing methods return an error.
func OpenReadOnly(ctx context.Context, url string) (*Store, error) {
	return open(ctx, url, true)
}

// New is [Open] on a pool of the caller's, whatever its query mode. Closing the
// store leaves the pool open.
func New(ctx context.Context, pool *pgxpool.Pool) (*Store, error) {
	if pool == nil {
		return nil, errors.New("postgres: New was given a nil pool")
	}
	return newStore(ctx, pool, false)
}

func open(ctx context.Context, url string, readOnly bool) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	s, err := newStore(ctx, pool, readOnly)
	if err != nil {
		pool.Close()
		return nil, err
	}
	s.ownsPool = true
	return s, nil
}

func newStore(ctx context.Context, pool *pgxpool.Pool, readOnly bool) (*Store, error) {
	conns := int(pool.Stat().MaxConns())
	s := &Store{pool: pool, readOnly: readOnly, hookSlots: make(chan struct{}, max(1, conns/2))}
	s.claims.Alone, s.claims.Together, s.claims.Width = s.acquireOne, s.acquireMany, conns
	s.renewals.Alone, s.renewals.Together, s.renewals.Width = s.renewOne, s.renewMany, conns
	s.starts.Alone, s.starts.Together, s.starts.Width = s.appendOne, s.startMany, conns
	s.commits.Alone, s.commits.Together, s.commits.Width = s.appendOne, s.appendMany, conns
	s.starts.Keep, s.commits.Keep = batch.Detach, batch.Detach
	if err := s.prepareTables(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

var selectVersion = &statement{sql: `SELECT coalesce(max(version_id), 0) FROM superstep.migrations`}

// prepareTables costs one query when the tables are up to date.
func (s *Store) prepareTables(ctx context.Context) error {
	var version int64
	if err := s.query(ctx, bulkTimeout, selectVersion, nil, into(&version)); err != nil && code(err) != undefinedTable {
		return err
	}
	err := schema.Check(version)
	if errors.Is(err, migrate.ErrOutdated) && !s.readOnly {
		db := stdlib.OpenDBFromPool(s.pool)
		defer db.Close()
		err = schema.Apply(ctx, db)
	}
	return classify(ctx, err)
}

// Pool returns the store's connections, for an application's own tables. A pool
// made by [Open] is safe behind a transaction pooler.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

// Close waits for calls in progress and closes the connections, unless they
// were given to [New]. It always returns nil.
func (s *Store) Close() error {
	if s.ownsPool {
		s.pool.Close()
	}
	return nil
}
