// Package sqldb is the seam between the worker and its two databases.
//
// The worker's SQL is written once, for Postgres, in the subset that SQLite
// shares. A database rewrites the prefix "superstep." and these macros:
//
//	{rows}       a query for the statement's Rows
//	{key}        after "=", the first value of any of them
//	{now}        the database's clock, in Unix microseconds
//	{c.updated}  the time that checkpointed thread c was updated, likewise
//	{object}     the aggregate that makes a JSON object of keys and values
//	{due}        a query for the id and graph of threads that need recovering
//	{holder}     the client that last fetched a row of river_job
package sqldb

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/superstep-go/superstep/checkpoint"
)

// Timeout bounds every statement, since a connection can die without a word.
const Timeout = 30 * time.Second

// A Row is one row of a result.
type Row interface{ Scan(dest ...any) error }

// A Statement is SQL with its arguments. Scan, if set, is given each row.
type Statement struct {
	SQL  string
	Args []any
	// Rows hold strings, int64s, bools and byte slices. A database may run the
	// statement once for all of them, or once for each.
	Rows [][]any
	Scan func(Row) error
}

// An Executor runs statements in order, all or none.
type Executor interface {
	Run(ctx context.Context, statements ...Statement) error
}

// A Tx is a transaction that can also add jobs to River's queue.
type Tx interface {
	Executor
	Insert(ctx context.Context, jobs ...river.InsertManyParams) error
}

// A Consumer is a River client that works jobs.
type Consumer interface {
	Start(ctx context.Context) error
	Stop(ctx context.Context) error
}

// A Database holds the worker's tables beside those of a checkpoint store.
type Database interface {
	Executor
	// Store returns that checkpoint store.
	Store() checkpoint.Store
	// Width is that of [Batched] for each kind of write. It is 0 if Run itself
	// merges the calls that come together.
	Width() int
	// Transact commits what fn does, unless it fails.
	Transact(ctx context.Context, fn func(Tx) error) error
	// Adopt wraps a transaction of the database's own driver.
	Adopt(tx any) (Tx, error)
	NewConsumer(config river.Config) (Consumer, error)
	Close()
}
