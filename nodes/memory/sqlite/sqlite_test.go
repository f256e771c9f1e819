package sqlite_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	threads "github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/nodes/memory"
	"github.com/superstep-go/superstep/nodes/memory/memorytest"
	"github.com/superstep-go/superstep/nodes/memory/sqlite"
)

func checkpointersDB(t testing.TB) *sql.DB {
	store, err := threads.Open(t.Context(), filepath.Join(t.TempDir(), "app.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store.DB()
}

func opener(t testing.TB, db *sql.DB) memorytest.Opener {
	return func(options ...memory.Option) (*memory.Store, error) { return sqlite.New(t.Context(), db, options...) }
}

func TestBesideTheCheckpoints(t *testing.T) {
	memorytest.Run(t, func(t *testing.T) memorytest.Opener { return opener(t, checkpointersDB(t)) })
}

func TestInMemoryOnOneConnection(t *testing.T) {
	memorytest.Run(t, func(t *testing.T) memorytest.Opener {
		db, err := sql.Open("sqlite", ":memory:")
		require.NoError(t, err)
		db.SetMaxOpenConns(1)
		t.Cleanup(func() { assert.NoError(t, db.Close()) })
		return opener(t, db)
	})
}

func TestNewerTablesAreRefused(t *testing.T) {
	db := checkpointersDB(t)
	_, err := sqlite.New(t.Context(), db)
	require.NoError(t, err)
	_, err = db.Exec(`INSERT INTO superstep_memory_migrations (version_id, is_applied) VALUES (99, true)`)
	require.NoError(t, err)
	_, err = sqlite.New(t.Context(), db)
	assert.ErrorContains(t, err, "upgrade the program")
}

func BenchmarkStore(b *testing.B) { memorytest.Benchmark(b, opener(b, checkpointersDB(b))) }
