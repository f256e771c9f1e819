// Package postgres keeps long-term memory in PostgreSQL 15 or later, usually on
// the checkpointer's pool:
//
//	store, err := postgres.New(ctx, checkpoints.Pool())
//
// Its table is superstep.memory. Each call is one statement that leaves nothing
// on the connection, so it works behind a transaction pooler, whatever the
// pool's query mode. A call waits out a full or restarting server or pooler for 30 seconds.
package postgres

import (
	"context"
	"database/sql/driver"
	"embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	threads "github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/internal/encrypted"
	"github.com/superstep-go/superstep/internal/migrate"
	"github.com/superstep-go/superstep/nodes/memory"
)

// mode sends a statement and its arguments in one round trip, unprepared.
const mode = pgx.QueryExecModeExec

// timeout bounds every statement, since a connection can die without a word.
const timeout = 2 * time.Minute

//go:embed migrations
var migrations embed.FS

var schema = migrate.Schema{
	Dialect:       goose.DialectPostgres,
	Files:         migrations,
	Version:       1,
	Table:         "superstep.memory_migrations",
	Begin:         migrate.BeginPostgres,
	DriverOptions: []driver.NamedValue{{Value: mode}},
}

// New returns a store on pool, and creates or upgrades its table. Processes may
// race to do so. If the database has the extension pgvector, the store uses it to
// compare vectors. The caller closes the pool.
func New(ctx context.Context, pool *pgxpool.Pool, options ...memory.Option) (*memory.Store, error) {
	if pool == nil {
		return nil, errors.New("memory: postgres.New was given a nil pool")
	}
	b := &backend{pool: pool}
	// Only a server that answers is waited for, so a wrong address fails at once.
	err := pool.Ping(ctx)
	if _, answered := errors.AsType[*pgconn.PgError](err); err == nil || answered {
		db := stdlib.OpenDBFromPool(b.pool)
		defer db.Close()
		err = threads.Retry(ctx, func() error { return schema.Prepare(ctx, db) })
	}
	if err == nil {
		b.dot, err = b.chooseDot(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("memory: %w", err)
	}
	for sealed, err := range query(ctx, pool, pgx.RowTo[bool], encrypted.InPostgres) {
		// Class 42 means that the database has no threads, or none that this role may read.
		if refusal, ok := errors.AsType[*pgconn.PgError](err); err != nil && (!ok || !strings.HasPrefix(refusal.Code, "42")) {
			return nil, fmt.Errorf("memory: %w", err)
		}
		b.sealedThreads = sealed
	}
	store := memory.New(b, options...)
	if err := store.CheckEncryption(); err != nil {
		return nil, err
	}
	return store, nil
}

type backend struct {
	pool *pgxpool.Pool
	// dot is SQL for the dot product of a row's vector and the parameter $5.
	dot string
	// sealedThreads is whether the database held encrypted threads when it was opened.
	sealedThreads bool
}

func (b *backend) ThreadsAreEncrypted() bool { return b.sealedThreads || encrypted.Marked(b.pool) }

// chooseDot names pgvector's schema, which need not be on the search path.
func (b *backend) chooseDot(ctx context.Context) (string, error) {
	const statement = `SELECT extnamespace::regnamespace::text FROM pg_extension
		WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE')`
	for home, err := range query(ctx, b.pool, pgx.RowTo[string], statement) {
		return fmt.Sprintf(`%[1]s.inner_product(vector::%[1]s.vector, $5::real[]::%[1]s.vector)`, home), err
	}
	return `(SELECT sum(a::float8 * b) FROM (SELECT unnest(vector), unnest($5::real[])) AS pairs (a, b))`, nil
}

func (b *backend) exec(ctx context.Context, statement string, args ...any) (rows int, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = threads.Retry(ctx, func() error {
		tag, err := b.pool.Exec(ctx, statement, append([]any{mode}, args...)...)
		rows = int(tag.RowsAffected())
		return err
	})
	return rows, err
}

func (b *backend) Put(ctx context.Context, r memory.Record, index memory.Entry) error {
	var terms strings.Builder
	for i, term := range index.Terms {
		fmt.Fprintf(&terms, "'%s':%d ", term, i+1)
	}
	_, err := b.exec(ctx, `
		INSERT INTO superstep.memory AS m (path, key, created, updated, expires, model, source, value, terms, vector)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (path, key) DO UPDATE SET
			serial = DEFAULT, created = CASE WHEN m.expires <= $4 THEN $3 ELSE m.created END,
			updated = $4, expires = $5, model = $6, source = $7, value = $8, terms = $9, vector = $10`,
		r.Path, r.Key, r.Created, r.Updated, zeronull.Timestamptz(r.Expires),
		index.Model, r.Source, r.Value, terms.String(), index.Vector)
	return err
}

func (b *backend) Delete(ctx context.Context, path memory.Path, key string) error {
	_, err := b.exec(ctx, `DELETE FROM superstep.memory WHERE path = $1 AND key = $2`, path, key)
	return err
}

func (b *backend) DeleteAll(ctx context.Context, under memory.Path) error {
	_, err := b.exec(ctx, `DELETE FROM superstep.memory WHERE path >= $1 AND path < $2`, under, under.End())
	return err
}

func (b *backend) Sweep(ctx context.Context, now time.Time) (int, error) {
	return b.exec(ctx, `DELETE FROM superstep.memory WHERE expires <= $1`, now)
}
