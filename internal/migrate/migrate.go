// Package migrate creates and upgrades a store's tables.
//
// All of goose's work, its own table included, happens in one transaction under
// one lock. So racing processes take turns, a crash leaves nothing half done,
// and one connection is enough, even through a transaction pooler.
package migrate

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/pressly/goose/v3"
)

// A Schema describes a store's tables.
type Schema struct {
	Dialect goose.Dialect
	// Files holds the directory "migrations", with goose files numbered from 1.
	Files fs.FS
	// Table is where goose records what it applied.
	Table string
	// Begin starts a transaction and waits for other migrators.
	Begin string
	// DriverOptions go before the arguments of each statement.
	DriverOptions []driver.NamedValue
	// Version is the number of the last file.
	Version int64
}

// BeginPostgres is the [Schema.Begin] for tables in the schema "superstep", which
// it creates. CREATE SCHEMA IF NOT EXISTS would ask for a privilege that the
// owner of an existing schema may lack.
const BeginPostgres = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL statement_timeout = 0;
	SET LOCAL lock_timeout = 0;
	SET LOCAL idle_in_transaction_session_timeout = '30s';
	SELECT pg_advisory_xact_lock(hashtextextended('superstep.migrations', 0));
	DO $$ BEGIN
		IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'superstep') THEN
			CREATE SCHEMA superstep;
		END IF;
	END $$`

// ErrOutdated means that the tables are missing or need [Schema.Apply].
var ErrOutdated = errors.New("opening it for writing would create or upgrade them")

// noTablesError is [fs.ErrNotExist], as a missing file is.
type noTablesError struct{}

func (noTablesError) Error() string        { return "the database has no superstep tables" }
func (noTablesError) Is(target error) bool { return target == fs.ErrNotExist }

// Check says whether this program can use tables at the given version. That is 0
// if there are none, and the error is then also [fs.ErrNotExist].
func (s *Schema) Check(version int64) error {
	switch {
	case version == 0:
		return fmt.Errorf("%w; %w", noTablesError{}, ErrOutdated)
	case version < s.Version:
		return fmt.Errorf("the superstep tables are at version %d, not %d; %w", version, s.Version, ErrOutdated)
	case version > s.Version:
		return fmt.Errorf("the superstep tables are at version %d, newer than this program's %d; upgrade the program", version, s.Version)
	}
	return nil
}

// CheckReadable is [Schema.Check] for a reader, which can use older tables as they are.
func (s *Schema) CheckReadable(version int64) error {
	if 0 < version && version < s.Version {
		return nil
	}
	return s.Check(version)
}

// Prepare is [Schema.Apply] that writes nothing, and needs no right to create anything, when
// the tables are up to date.
func (s *Schema) Prepare(ctx context.Context, db *sql.DB) error {
	var options []any
	for _, o := range s.DriverOptions {
		options = append(options, o.Value)
	}
	var version int64
	err := db.QueryRowContext(ctx, `SELECT max(version_id) FROM `+s.Table, options...).Scan(&version)
	if err == nil && version >= s.Version {
		return s.Check(version)
	}
	return s.Apply(ctx, db) // which meets any trouble but a missing table again
}

// Apply brings the tables up to date.
func (s *Schema) Apply(ctx context.Context, db *sql.DB) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error {
		pinned := sql.OpenDB(&borrowed{raw.(driver.Conn), db.Driver(), s.DriverOptions})
		defer pinned.Close()
		if err := s.transact(ctx, pinned); err != nil {
			_, _ = pinned.ExecContext(context.WithoutCancel(ctx), "ROLLBACK") // fails only if there is nothing to undo
			return fmt.Errorf("creating or upgrading tables: %w", err)
		}
		return nil
	})
}

func (s *Schema) transact(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(s.Files, "migrations")
	if err != nil {
		return err
	}
	// IsolateDDL stops goose from beginning transactions of its own.
	provider, err := goose.NewProvider(s.Dialect, db, files,
		goose.WithTableName(s.Table), goose.WithIsolateDDL(true), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, s.Begin); err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	version, err := provider.GetDBVersion(ctx)
	if err != nil {
		return err
	}
	if err := s.Check(version); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "COMMIT")
	return err
}

// borrowed is a connector to one open connection, which it never resets,
// replaces or closes. It gives goose the pool that it asks for.
type borrowed struct {
	driver.Conn
	driver  driver.Driver
	options []driver.NamedValue
}

func (b *borrowed) Connect(context.Context) (driver.Conn, error) { return b, nil }
func (b *borrowed) Driver() driver.Driver                        { return b.driver }
func (b *borrowed) Close() error                                 { return nil }

func (b *borrowed) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if conn, ok := b.Conn.(driver.ExecerContext); ok {
		return conn.ExecContext(ctx, query, slices.Concat(b.options, args))
	}
	return nil, driver.ErrSkip // to prepare the statement instead
}

func (b *borrowed) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if conn, ok := b.Conn.(driver.QueryerContext); ok {
		return conn.QueryContext(ctx, query, slices.Concat(b.options, args))
	}
	return nil, driver.ErrSkip
}
