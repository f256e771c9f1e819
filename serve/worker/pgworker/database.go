package pgworker

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

var dialect = strings.NewReplacer(
	"{now}", `(date_part('epoch', statement_timestamp()) * 1e6::float8)::bigint`,
	"{c.updated}", `(date_part('epoch', c.updated) * 1e6::float8)::bigint`,
	"{object}", `json_object_agg`,
	"{holder}", `attempted_by[cardinality(attempted_by)]`,
	"{due}", `SELECT id, graph FROM superstep.threads WHERE expires <= now() AND
		(status = 'running' OR status IN ('interrupted', 'sleeping', 'paused', 'failed') AND wake_at <= now())`,
)

type database struct {
	store    *postgres.Store
	pool     *pgxpool.Pool
	driver   riverdriver.Driver[pgx.Tx]
	inserter *river.Client[pgx.Tx]
}

func (db *database) Store() checkpoint.Store { return db.store }
func (db *database) Close()                  { db.pool.Close() }

func (db *database) NewConsumer(config river.Config) (sqldb.Consumer, error) {
	config.Schema = schemaName
	return river.NewClient(db.driver, &config)
}

func (db *database) Run(ctx context.Context, statements ...sqldb.Statement) error {
	return run(ctx, db.pool.SendBatch, statements)
}

func (db *database) Transact(ctx context.Context, fn func(sqldb.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, sqldb.Timeout)
	defer cancel()
	// The server frees the locks of a process that freezes in the transaction.
	begin := pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'`}
	return pgx.BeginTxFunc(ctx, db.pool, begin, func(tx pgx.Tx) error { return fn(transaction{tx, db.inserter}) })
}

func (db *database) Adopt(tx any) (sqldb.Tx, error) {
	if tx, ok := tx.(pgx.Tx); ok {
		return transaction{tx, db.inserter}, nil
	}
	return nil, fmt.Errorf("the transaction must be a pgx.Tx, not %T", tx)
}

type transaction struct {
	tx       pgx.Tx
	inserter *river.Client[pgx.Tx]
}

func (t transaction) Run(ctx context.Context, statements ...sqldb.Statement) error {
	return run(ctx, t.tx.SendBatch, statements)
}

func (t transaction) Insert(ctx context.Context, jobs ...river.InsertManyParams) error {
	_, err := t.inserter.InsertManyTx(ctx, t.tx, jobs)
	return err
}

// run takes one round trip, which is one transaction.
func run(ctx context.Context, send func(context.Context, *pgx.Batch) pgx.BatchResults, statements []sqldb.Statement) error {
	ctx, cancel := context.WithTimeout(ctx, sqldb.Timeout)
	defer cancel()
	var batch pgx.Batch
	for _, s := range statements {
		batch.Queue(dialect.Replace(s.SQL), s.Args...).Query(func(rows pgx.Rows) error {
			for s.Scan != nil && rows.Next() {
				if err := s.Scan(rows); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return send(ctx, &batch).Close()
}
