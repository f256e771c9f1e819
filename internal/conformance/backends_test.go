package conformance_test

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// A backend is one kind of store, on one database that lasts as long as the test
// that asked for it.
type backend struct {
	name string
	// store returns a store that all callers share.
	store func(t *testing.T) checkpoint.Store
	// reopen returns a new store on the same database, and how to close it.
	reopen func(t *testing.T) (checkpoint.Store, func())
}

type closingStore interface {
	checkpoint.Store
	Close() error
}

func allBackends(t *testing.T) []backend {
	t.Helper()
	memory := checkpoint.NewMemory()
	path := filepath.Join(t.TempDir(), "threads.db")
	backends := []backend{
		{
			name:   "memory",
			store:  func(*testing.T) checkpoint.Store { return memory },
			reopen: func(*testing.T) (checkpoint.Store, func()) { return memory, func() {} },
		},
		backendOf(t, "sqlite", func() (closingStore, error) { return sqlite.Open(t.Context(), path) }),
	}
	// Without Postgres this subtest says that it skipped, and the rest still run.
	available := false
	t.Run("postgres_is_available", func(t *testing.T) { available = pgtest.URL(t) != "" })
	if available {
		url := pgtest.URL(t)
		backends = append(backends, backendOf(t, "postgres", func() (closingStore, error) { return postgres.Open(t.Context(), url) }))
	}
	return backends
}

func backendOf(owner *testing.T, name string, open func() (closingStore, error)) backend {
	shared := sync.OnceValues(func() (closingStore, error) {
		store, err := open()
		if err == nil {
			owner.Cleanup(func() { require.NoError(owner, store.Close()) })
		}
		return store, err
	})
	return backend{
		name: name,
		store: func(t *testing.T) checkpoint.Store {
			store, err := shared()
			require.NoError(t, err)
			return store
		},
		reopen: func(t *testing.T) (checkpoint.Store, func()) {
			store, err := open()
			require.NoError(t, err)
			return store, func() { require.NoError(t, store.Close()) }
		},
	}
}
