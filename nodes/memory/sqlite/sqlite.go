// Package sqlite keeps long-term memory in a SQLite file, usually the
// checkpointer's:
//
//	store, err := sqlite.New(ctx, checkpoints.DB())
//
// The names of its tables begin with "superstep_memory".
package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/superstep-go/superstep/internal/encrypted"
	"github.com/superstep-go/superstep/internal/migrate"
	"github.com/superstep-go/superstep/nodes/memory"
)

//go:embed migrations
var migrations embed.FS

var schema = migrate.Schema{
	Dialect: goose.DialectSQLite3,
	Files:   migrations,
	Version: 1,
	Table:   "superstep_memory_migrations",
	Begin:   "BEGIN IMMEDIATE",
}

// New returns a store in db, and creates or upgrades its tables. Processes may
// race to do so. db comes from the checkpoint store's DB method, or is any
// modernc.org/sqlite database with a busy time-out. The caller closes it.
func New(ctx context.Context, db *sql.DB, options ...memory.Option) (*memory.Store, error) {
	if db == nil {
		return nil, errors.New("memory: sqlite.New was given a nil database")
	}
	if err := schema.Prepare(ctx, db); err != nil {
		return nil, fmt.Errorf("memory: %w", err)
	}
	b := backend{db: db}
	_ = db.QueryRowContext(ctx, encrypted.InSQLite).Scan(&b.sealedThreads) // it fails if there are no threads
	store := memory.New(b, options...)
	if err := store.CheckEncryption(); err != nil {
		return nil, err
	}
	return store, nil
}

type backend struct {
	db *sql.DB
	// sealedThreads is whether the file held encrypted threads when it was opened.
	sealedThreads bool
}

func (b backend) ThreadsAreEncrypted() bool { return b.sealedThreads || encrypted.Marked(b.db) }

// Put gives a replacement a new row, so that ids tell the order of writing.
func (b backend) Put(ctx context.Context, r memory.Record, index memory.Entry) error {
	tx, err := b.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()

	created, now := r.Created.UnixMicro(), r.Updated.UnixMicro()
	err = tx.QueryRowContext(ctx, `
		DELETE FROM superstep_memory WHERE path = ?1 AND key = ?2
		RETURNING iif(expires <= ?3, ?3, created)`, r.Path, r.Key, now).Scan(&created)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	expires := sql.NullInt64{Int64: r.Expires.UnixMicro(), Valid: !r.Expires.IsZero()}
	_, err = tx.ExecContext(ctx, `
		INSERT INTO superstep_memory (path, key, created, updated, expires, model, source, vector, value)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.Path, r.Key, created, now, expires, index.Model, r.Source, blob(index.Vector), r.Value)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO superstep_memory_terms (rowid, terms, scopes) VALUES (last_insert_rowid(), ?, ?)`,
		strings.Join(index.Terms, " "), scopes(r.Path.Lineage()...))
	if err != nil {
		return err
	}
	return tx.Commit()
}

func (b backend) Delete(ctx context.Context, path memory.Path, key string) error {
	_, err := b.db.ExecContext(ctx, `DELETE FROM superstep_memory WHERE path = ? AND key = ?`, path, key)
	return err
}

func (b backend) DeleteAll(ctx context.Context, under memory.Path) error {
	_, err := b.db.ExecContext(ctx, `DELETE FROM superstep_memory WHERE path >= ? AND path < ?`, under, under.End())
	return err
}

func (b backend) Sweep(ctx context.Context, now time.Time) (int, error) {
	result, err := b.db.ExecContext(ctx, `DELETE FROM superstep_memory WHERE expires <= ?`, now.UnixMicro())
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}
