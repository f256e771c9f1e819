package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint/internal/sqltest"
)

func BenchmarkStore(b *testing.B) {
	db, err := sql.Open("sqlite", newPath(b)+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	require.NoError(b, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	exec(b, db, `CREATE TABLE heads (id TEXT PRIMARY KEY, revision INTEGER); INSERT INTO heads VALUES ('a', 0);
		CREATE TABLE log (seq INTEGER PRIMARY KEY, body BLOB)`)
	prepare := func(query string) func(args ...any) error {
		stmt, err := db.PrepareContext(b.Context(), query)
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, stmt.Close()) })
		return func(args ...any) error {
			_, err := stmt.Exec(args...)
			return err
		}
	}
	begin, commit := prepare(`BEGIN IMMEDIATE`), prepare(`COMMIT`)
	update := prepare(`UPDATE heads SET revision = ?1 WHERE id = 'a' AND revision = ?1 - 1`)
	insert := prepare(`INSERT INTO log VALUES (?, ?)`)
	sqltest.Benchmark(b, open(b, newPath(b)), func(_ context.Context, seq int64, body []byte) error {
		return errors.Join(begin(), update(seq), insert(seq, body), commit())
	})
}

func BenchmarkList(b *testing.B) { sqltest.BenchmarkList(b, open(b, newPath(b)), nil) }
