package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/superstep-go/superstep/checkpoint"
)

// A joiner is the driver of [Store.DB]. Through it, and no exported name, package
// sqliteworker has its writes share the store's commits.
type joiner struct {
	driver.Connector
	store *Store
}

func (j joiner) Driver() driver.Driver                 { return j }
func (j joiner) Open(name string) (driver.Conn, error) { return j.Connector.Driver().Open(name) }

var errRolledBack = errors.New("sqlite: a write failed in the same transaction")

// Join calls write in the store's next transaction, at most once, and waits for the
// commit even if ctx ends. What write prepares is kept, and must not be closed.
func (j joiner) Join(ctx context.Context, write func(prepare func(string) (*sql.Stmt, error)) error) error {
	var called bool
	var failure error
	_, err := j.store.writer.do(context.WithoutCancel(ctx), func(executor) (checkpoint.Grant, error) {
		if called {
			return checkpoint.Grant{}, cmp.Or(failure, errRolledBack)
		}
		called, failure = true, write(j.store.writer.prepare)
		return checkpoint.Grant{}, failure
	})
	return err
}
