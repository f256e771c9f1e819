package sqlite

import (
	"context"
	"database/sql/driver"
	"strings"
	"time"

	"modernc.org/sqlite"
)

// A turn is a lock that is granted in the order asked for.
//
// SQLite's write lock is not: it goes to whoever happens to try while it is
// free, so a busy store could starve the application, or the reverse. Writers in
// one process therefore line up for a turn first.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) pass() { <-t }

// await takes the turn, but gives up after a while and leaves it to SQLite's
// lock, since the holder may be waiting for a transaction that was begun with
// plain SQL. It returns the function that passes the turn on.
func (t turn) await(ctx context.Context) (pass func()) {
	select {
	case t <- struct{}{}:
		return t.pass
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	if t.take(ctx) != nil {
		return func() {}
	}
	return t.pass
}

// politeConnector makes connections that await their turn to write.
type politeConnector struct {
	driver.Connector
	turn turn
}

func (c politeConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &politeConn{driverConn: conn.(driverConn), turn: c.turn}, nil
}

// driverConn leaves out the driver's shortcuts for Exec and Query, so that
// every statement goes through a politeStmt.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
	sqlite.HookRegisterer
}

type politeConn struct {
	driverConn
	turn turn
	tx   *politeTx // nil outside a transaction
}

func (c *politeConn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	pass := func() {}
	if !opts.ReadOnly {
		pass = c.turn.await(ctx)
	}
	tx, err := c.driverConn.BeginTx(ctx, opts)
	if err != nil {
		pass()
		return nil, err
	}
	c.tx = &politeTx{Tx: tx, ctx: ctx, end: func() { c.tx = nil; pass() }}
	return c.tx, nil
}

func (c *politeConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	stmt, err := c.driverConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	query = strings.TrimSpace(query)
	verb := query[:min(len(query), len("SELECT"))]
	return &politeStmt{driverStmt: stmt.(driverStmt), conn: c, onlyReads: strings.EqualFold(verb, "SELECT")}, nil
}

type politeTx struct {
	driver.Tx
	ctx context.Context // it bounds the transaction, as in sql.Tx
	end func()
}

func (t *politeTx) Commit() error {
	defer t.end()
	return t.Tx.Commit()
}

func (t *politeTx) Rollback() error {
	defer t.end()
	return t.Tx.Rollback()
}

type driverStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type politeStmt struct {
	driverStmt
	conn      *politeConn
	onlyReads bool
}

// start awaits the statement's turn if it needs one. A statement that cannot be
// cancelled is given its transaction's context, or it could block the rollback
// and hold the write lock for ever.
func (s *politeStmt) start(ctx context.Context) (_ context.Context, done func()) {
	switch tx := s.conn.tx; {
	case tx != nil && ctx.Done() == nil:
		return tx.ctx, func() {}
	case tx != nil || s.onlyReads:
		return ctx, func() {}
	default:
		return ctx, s.conn.turn.await(ctx)
	}
}

func (s *politeStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	ctx, done := s.start(ctx)
	defer done()
	return s.driverStmt.ExecContext(ctx, args)
}

func (s *politeStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	ctx, done := s.start(ctx)
	defer done()
	return s.driverStmt.QueryContext(ctx, args)
}
