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

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/internal/watch"
	"github.com/superstep-go/superstep/internal/batch"
	"github.com/superstep-go/superstep/internal/encrypted"
	"github.com/superstep-go/superstep/internal/migrate"
)

//go:embed migrations
var migrations embed.FS

var schema = migrate.Schema{
	Dialect:       goose.DialectPostgres,
	Files:         migrations,
	Version:       4,
	Table:         "superstep.migrations",
	Begin:         migrate.BeginPostgres,
	DriverOptions: []driver.NamedValue{{Value: pgx.QueryExecModeExec}},
}

// signalsVersion is the migration that added signals.
const signalsVersion = 3

// A Store is a [checkpoint.Store] in a Postgres database.
type Store struct {
	*link
	own        *pool
	shared     *pgxpool.Pool // for the application
	ownsShared bool
	readOnly   bool
	// beforeSignals means that a read-only store's tables have not been upgraded to hold signals.
	beforeSignals bool
	watchers      watch.List // used behind a pooler

	claims   batch.Queue[checkpoint.Claim, checkpoint.Grant]
	renewals batch.Queue[checkpoint.Lease, struct{}]
	starts   batch.Queue[*checkpoint.Commit, struct{}]
	commits  batch.Queue[*checkpoint.Commit, struct{}]
	sends    batch.Queue[checkpoint.Signal, string]
}

// link is an alias so that the embedded field is not exported.
type link = encrypted.Link

var _ checkpoint.Store = (*Store)(nil)

// Open connects to the database at url, and creates or upgrades the store's
// tables. Processes may race to do so. The url is any connection string that
// pgxpool accepts. It uses up to pool_max_conns connections, by default 10. Of
// those, 40% are for [Store.Pool], and the rest for the store alone.
//
// If the server or its pooler is full or restarting, Open waits for up to 30 seconds.
func Open(ctx context.Context, url string) (*Store, error) {
	return open(ctx, url, false)
}

// OpenReadOnly connects to a database that already has the store's tables. It
// creates, changes and locks nothing, so a role that may only SELECT is enough.
// The store's writing methods return an error.
func OpenReadOnly(ctx context.Context, url string) (*Store, error) {
	return open(ctx, url, true)
}

// New is [Open] beside a pool of the caller's, whatever its query mode. So that
// the caller's queries cannot hold up a lease or a commit, the store opens
// connections of its own with the pool's settings: up to 6, or half as many as
// the pool may have if that is more. Closing the store leaves the pool open.
func New(ctx context.Context, pool *pgxpool.Pool) (*Store, error) {
	if pool == nil {
		return nil, errors.New("postgres: New was given a nil pool")
	}
	config := pool.Config()
	config.MaxConnIdleTime, config.HealthCheckPeriod = idleTime, idleTime/2
	own, err := newPool(ctx, config, max(6, config.MaxConns/2))
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	return start(ctx, &Store{own: own, shared: pool})
}

func open(ctx context.Context, url string, readOnly bool) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	total := config.MaxConns
	config.MaxConns = max(1, total*2/5)
	config.MinConns, config.MinIdleConns = min(config.MinConns, config.MaxConns), min(config.MinIdleConns, config.MaxConns)
	own, err := newPool(ctx, config, max(1, total-config.MaxConns))
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	s := &Store{own: own, shared: own.Pool, ownsShared: true, readOnly: readOnly}
	if total > 1 {
		if s.shared, err = pgxpool.NewWithConfig(ctx, config); err != nil {
			own.Close()
			return nil, fmt.Errorf("postgres: %w", err)
		}
	}
	return start(ctx, s)
}

// start readies a store that has its pools, or closes it.
func start(ctx context.Context, s *Store) (*Store, error) {
	s.link = encrypted.LinkTo(s.shared)
	conns := int(s.own.Stat().MaxConns())
	s.claims.Alone, s.claims.Together, s.claims.Width = s.acquireOne, s.acquireMany, conns
	s.renewals.Alone, s.renewals.Together, s.renewals.Width = s.renewOne, s.renewMany, conns
	s.starts.Alone, s.starts.Together, s.starts.Width = s.appendOne, s.startMany, conns
	s.commits.Alone, s.commits.Together, s.commits.Width = s.appendOne, s.appendMany, conns
	// A commit that notifies holds a lock of the whole server while it waits for the
	// disk, so more than two batches of signals would only wait for one another.
	s.sends.Alone, s.sends.Together, s.sends.Width = s.sendOne, s.sendMany, min(2, conns)
	s.starts.Keep, s.commits.Keep, s.sends.Keep = batch.Detach, batch.Detach, detachSignal
	// Only a server that answers is waited for, so a wrong address fails at once.
	if err := retryWhile(ctx, isRefusal, func() error { return s.prepareTables(ctx) }); err != nil {
		return nil, errors.Join(err, s.Close())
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
	if s.readOnly {
		s.beforeSignals = version < signalsVersion
		return classify(ctx, schema.CheckReadable(version))
	}
	err := schema.Check(version)
	if errors.Is(err, migrate.ErrOutdated) {
		db := stdlib.OpenDBFromPool(s.own.Pool)
		defer db.Close()
		err = schema.Apply(ctx, db)
	}
	return classify(ctx, err)
}

// Pool returns connections to the store's database, for an application's own
// tables. The store does not depend on them. A pool made by [Open] is safe behind
// a transaction pooler. See [Retry] for waiting out an outage.
func (s *Store) Pool() *pgxpool.Pool { return s.shared }

// Close waits for calls in progress and closes the connections, except for a
// pool that was given to [New]. It always returns nil.
func (s *Store) Close() error {
	encrypted.Unmark(s.link)
	s.own.Close()
	if s.ownsShared {
		s.shared.Close()
	}
	return nil
}
