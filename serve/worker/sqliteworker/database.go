package sqliteworker

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"golang.org/x/sync/semaphore"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

const now = `CAST(unixepoch('subsec') * 1000000 AS INTEGER)`

var dialect = strings.NewReplacer(
	"superstep.river_job", "river_job",
	"superstep.", "superstep_",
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
	// readers and writer keep waiting callers from opening a connection each.
	readers, writer *semaphore.Weighted
	// writes lets calls of Run that come together share a flush to disk.
	writes sqldb.Call[[]sqldb.Statement, struct{}]
	// prepared holds the statements that have Rows, by their SQL. It belongs to the writer.
	prepared map[string]*sql.Stmt
}

func (db *database) Store() checkpoint.Store { return db.store }
func (db *database) Width() int              { return 0 }

func (db *database) Close() {
	_ = db.writer.Acquire(context.Background(), 1) // fails only if its context ends
	defer db.writer.Release(1)
	for _, statement := range db.prepared {
		statement.Close()
	}
	clear(db.prepared)
}

func (db *database) NewConsumer(config river.Config) (sqldb.Consumer, error) {
	return river.NewClient(db.driver, &config)
}

// Run takes the file's write lock unless it is given one SELECT.
func (db *database) Run(ctx context.Context, statements ...sqldb.Statement) error {
	s := statements[0]
	if len(statements) > 1 || !strings.HasPrefix(strings.TrimSpace(s.SQL), "SELECT") {
		// The call is not abandoned, since its Scan would still be called.
		_, err := db.writes(context.WithoutCancel(ctx), statements)
		return err
	}
	if err := db.readers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer db.readers.Release(1)
	return scanner(s.Scan).all(db.store.DB().QueryContext(ctx, dialect.Replace(s.SQL), s.Args...))
}

func (db *database) write(ctx context.Context, calls [][]sqldb.Statement) ([]struct{}, error) {
	return make([]struct{}, len(calls)), db.Transact(ctx, func(tx sqldb.Tx) error { return tx.Run(ctx, slices.Concat(calls...)...) })
}

func (db *database) Transact(ctx context.Context, fn func(sqldb.Tx) error) error {
	if err := db.writer.Acquire(ctx, 1); err != nil {
		return err
	}
	defer db.writer.Release(1)
	tx, err := db.store.DB().BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	prepare := func(ctx context.Context, s sqldb.Statement) (*sql.Stmt, error) {
		if db.prepared[s.SQL] == nil {
			statement, err := db.store.DB().PrepareContext(ctx, expand(s))
			if err != nil {
				return nil, err
			}
			db.prepared[s.SQL] = statement
		}
		return tx.StmtContext(ctx, db.prepared[s.SQL]), nil
	}
	if err := fn(transaction{tx, db.inserter, prepare}); err != nil {
		return err
	}
	return tx.Commit()
}

func (db *database) Adopt(tx any) (sqldb.Tx, error) {
	if tx, ok := tx.(*sql.Tx); ok {
		prepare := func(ctx context.Context, s sqldb.Statement) (*sql.Stmt, error) {
			return tx.PrepareContext(ctx, expand(s))
		}
		return transaction{tx, db.inserter, prepare}, nil
	}
	return nil, fmt.Errorf("the transaction must be a *sql.Tx, not %T", tx)
}

type transaction struct {
	tx       *sql.Tx
	inserter *river.Client[*sql.Tx]
	// prepare returns a statement that lasts as long as tx.
	prepare func(context.Context, sqldb.Statement) (*sql.Stmt, error)
}

func (t transaction) Run(ctx context.Context, statements ...sqldb.Statement) (err error) {
	for _, s := range statements {
		if len(s.Rows) > 0 {
			err = t.runForEachRow(ctx, s)
		} else {
			err = scanner(s.Scan).all(t.tx.QueryContext(ctx, dialect.Replace(s.SQL), s.Args...))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// expand returns the SQL that runs a statement for one of its rows.
func expand(s sqldb.Statement) string {
	names := make([]string, len(s.Rows[0]))
	for i := range names {
		names[i] = "$" + strconv.Itoa(len(s.Args)+i+1)
	}
	return strings.NewReplacer("{key}", names[0], "{rows}", "SELECT "+strings.Join(names, ", ")).Replace(dialect.Replace(s.SQL))
}

func (t transaction) runForEachRow(ctx context.Context, s sqldb.Statement) error {
	statement, err := t.prepare(ctx, s)
	for i := 0; err == nil && i < len(s.Rows); i++ {
		err = scanner(s.Scan).all(statement.QueryContext(ctx, slices.Concat(s.Args, s.Rows[i])...))
	}
	return err
}

func (t transaction) Insert(ctx context.Context, jobs ...river.InsertManyParams) error {
	_, err := t.inserter.InsertManyTx(ctx, t.tx, jobs)
	return err
}

type scanner func(sqldb.Row) error

// all scans the outcome of a query.
func (scan scanner) all(rows *sql.Rows, err error) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() && scan != nil {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
