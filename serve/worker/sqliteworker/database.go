package sqliteworker

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

const now = `CAST(unixepoch('subsec') * 1000000 AS INTEGER)`

var dialect = strings.NewReplacer(
	"superstep.river_job", "river_job",
	"superstep.", "superstep_",
	"bytea", "BLOB",
	"{now}", now,
	"{c.updated}", `c.updated`,
	"{object}", `json_group_object`,
	"{holder}", `attempted_by ->> '$[#-1]'`,
	"{due}", `SELECT id, graph FROM superstep_threads WHERE expires <= `+now+` AND serial IN (
		SELECT serial FROM superstep_threads WHERE status = 'running' UNION ALL
		SELECT serial FROM superstep_threads WHERE wake_at <= `+now+`)`,
)

type database struct {
	store    *sqlite.Store
	driver   riverdriver.Driver[*sql.Tx]
	inserter *river.Client[*sql.Tx]
}

func (db *database) Store() checkpoint.Store { return db.store }
func (db *database) Close()                  {}

func (db *database) NewConsumer(config river.Config) (sqldb.Consumer, error) {
	return river.NewClient(db.driver, &config)
}

// Run takes the file's write lock unless it is given one SELECT.
func (db *database) Run(ctx context.Context, statements ...sqldb.Statement) error {
	if len(statements) == 1 && strings.HasPrefix(strings.TrimSpace(statements[0].SQL), "SELECT") {
		return run(ctx, db.store.DB().QueryContext, statements[0])
	}
	return db.Transact(ctx, func(tx sqldb.Tx) error { return tx.Run(ctx, statements...) })
}

func (db *database) Transact(ctx context.Context, fn func(sqldb.Tx) error) error {
	tx, err := db.store.DB().BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := fn(transaction{tx, db.inserter}); err != nil {
		return err
	}
	return tx.Commit()
}

func (db *database) Adopt(tx any) (sqldb.Tx, error) {
	if tx, ok := tx.(*sql.Tx); ok {
		return transaction{tx, db.inserter}, nil
	}
	return nil, fmt.Errorf("the transaction must be a *sql.Tx, not %T", tx)
}

type transaction struct {
	tx       *sql.Tx
	inserter *river.Client[*sql.Tx]
}

func (t transaction) Run(ctx context.Context, statements ...sqldb.Statement) error {
	for _, s := range statements {
		if err := run(ctx, t.tx.QueryContext, s); err != nil {
			return err
		}
	}
	return nil
}

func (t transaction) Insert(ctx context.Context, jobs ...river.InsertManyParams) error {
	_, err := t.inserter.InsertManyTx(ctx, t.tx, jobs)
	return err
}

func run(ctx context.Context, query func(context.Context, string, ...any) (*sql.Rows, error), s sqldb.Statement) error {
	rows, err := query(ctx, dialect.Replace(s.SQL), s.Args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() && s.Scan != nil {
		if err := s.Scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
