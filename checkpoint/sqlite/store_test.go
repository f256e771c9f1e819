package sqlite_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/internal/sqltest"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/checkpoint/storetest"
)

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "threads.db") }

func open(t testing.TB, path string) *sqlite.Store {
	t.Helper()
	store, err := sqlite.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func exec(t testing.TB, db *sql.DB, query string) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), query)
	require.NoError(t, err)
}

func count(t testing.TB, store *sqlite.Store, query string) (n int) {
	t.Helper()
	require.NoError(t, store.DB().QueryRowContext(context.Background(), query).Scan(&n))
	return n
}

// contents maps the names of a directory's files to their bytes.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, e := range entries {
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		require.NoError(t, err)
		files[e.Name()] = string(data)
	}
	return files
}

func TestContract(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) checkpoint.Store { return open(t, newPath(t)) })
}

func TestHooks(t *testing.T) {
	t.Parallel()
	sqltest.Hooks(t, func(t *testing.T) sqltest.Database {
		store := open(t, newPath(t))
		return sqltest.Database{
			Store: store, Endless: `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n`,
			Count: func(query string) int { return count(t, store, query) },
			OnCommit: func(ctx context.Context, fn func(context.Context, sqltest.Exec) error) error {
				return sqlite.OnCommit(ctx, func(ctx context.Context, tx *sql.Tx) error {
					return fn(ctx, func(ctx context.Context, query string) error {
						_, err := tx.ExecContext(ctx, query)
						return err
					})
				})
			},
		}
	})
}

func TestAHookCannotCommitItsOwnHalf(t *testing.T) {
	t.Parallel()
	store := open(t, newPath(t))
	err := sqltest.Start(t, store, "a").Step(t.Context(), sqltest.Hook(t, func(ctx context.Context) error {
		return sqlite.OnCommit(ctx, func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `CREATE TABLE payments (id)`)
			assert.NoError(t, err)
			return tx.Commit()
		})
	}))
	require.ErrorContains(t, err, "leave its transaction open")
	exec(t, store.DB(), `CREATE TABLE payments (id)`)
}

func TestARefusedCommitFailsAlone(t *testing.T) {
	t.Parallel()
	sqltest.BadNeighbour(t, open(t, newPath(t)))
}

func TestOpenersMayRace(t *testing.T) {
	t.Parallel()
	for range 10 {
		path := newPath(t)
		var wg sync.WaitGroup
		for i := range 6 {
			wg.Go(func() {
				if store, err := sqlite.Open(t.Context(), path); assert.NoError(t, err) {
					_, err := sqltest.Acquire(t.Context(), store, strconv.Itoa(i))
					assert.NoError(t, err)
					assert.NoError(t, store.Close())
				}
			})
		}
		wg.Wait()
		require.Equal(t, 6, count(t, open(t, path), `SELECT count(*) FROM superstep_threads`))
	}
}

func TestAnApplicationsTablesAreLeftAlone(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	exec(t, db, `CREATE TABLE threads AS SELECT 5 AS n; PRAGMA user_version = 7`)
	require.NoError(t, db.Close())

	_, err = sqlite.OpenReadOnly(t.Context(), path)
	require.ErrorContains(t, err, "no superstep tables")
	require.ErrorIs(t, err, os.ErrNotExist)
	store := open(t, path)
	require.Equal(t, 5, count(t, store, `SELECT n FROM threads`))
	require.Equal(t, 7, count(t, store, `PRAGMA user_version`))
	require.Equal(t, 2, count(t, store, `PRAGMA synchronous`), "FULL")
	require.Equal(t, 1, count(t, store, `SELECT count(*) FROM sqlite_schema WHERE tbl_name NOT GLOB 'superstep_*' AND name NOT GLOB 'sqlite_*'`))
}

func TestNewerTablesAreRefused(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	exec(t, open(t, path).DB(), `INSERT INTO superstep_migrations (version_id, is_applied) VALUES (99, true)`)
	_, err := sqlite.Open(t.Context(), path)
	require.ErrorContains(t, err, "version 99, newer than this program's")
}

func TestABadPathIsNamedAndLeftAsItWas(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes.txt")
	require.NoError(t, os.WriteFile(notes, []byte("These are somebody's notes."), 0o600))
	before := contents(t, dir)
	for path, want := range map[string]string{
		"": "a file name is needed", ":memory:": "NewMemory", dir: "is a directory", notes: "not a database",
	} {
		_, err := sqlite.Open(t.Context(), path)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, strconv.Quote(path))
	}
	_, err := sqlite.Open(t.Context(), filepath.Join(dir, "missing", "threads.db"))
	require.ErrorIs(t, err, os.ErrNotExist)
	_, err = sqlite.OpenReadOnly(t.Context(), filepath.Join(dir, "mistyped.db"))
	require.ErrorIs(t, err, os.ErrNotExist)
	require.Equal(t, before, contents(t, dir))
}

func TestReadingLeavesNoTrace(t *testing.T) {
	t.Parallel()
	const name = "my #1 100%25 é?mode=memory.db"
	dir := t.TempDir()
	store := open(t, filepath.Join(dir, name))
	require.NoError(t, sqltest.Start(t, store, "a").Step(t.Context()))
	require.NoError(t, store.Close())
	before := contents(t, dir)
	require.Contains(t, before, name)

	reader, err := sqlite.OpenReadOnly(t.Context(), filepath.Join(dir, name))
	require.NoError(t, err)
	require.Equal(t, 1, sqltest.Stored(t, reader, "a"))
	_, err = reader.DB().ExecContext(t.Context(), `DELETE FROM superstep_entries`)
	require.ErrorContains(t, err, "readonly")
	require.NoError(t, reader.Close())
	require.Equal(t, before, contents(t, dir))
}

func TestAReaderFollowsAWriter(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	writer := open(t, path)
	reader, err := sqlite.OpenReadOnly(t.Context(), path)
	require.NoError(t, err)
	defer reader.Close()
	sqltest.ReadOnly(t, reader, writer)
}

func TestAClosedStoreRefusesCalls(t *testing.T) {
	t.Parallel()
	store := open(t, newPath(t))
	run := sqltest.Start(t, store, "a")
	require.NoError(t, store.Close())
	require.ErrorContains(t, run.Step(t.Context()), "closed")
}

// Turns are counted in the store's commits, so the machine's speed is no matter.
func TestABusyStoreAndTheApplicationTakeTurns(t *testing.T) {
	store := open(t, newPath(t))
	exec(t, store.DB(), `CREATE TABLE notes (n)`)
	const threads, writes = 4, 50
	var (
		wg    sync.WaitGroup
		steps atomic.Int64
		done  atomic.Bool
	)
	for i := range threads {
		run := sqltest.Start(t, store, strconv.Itoa(i))
		run.Next.Reset, run.Next.Entries[0].Body = true, make([]byte, 200_000) // leaves the lock free for only moments
		wg.Go(func() {
			for !done.Load() && assert.NoError(t, run.Step(t.Context())) {
				steps.Add(1)
			}
		})
	}
	var waited []int64
	for range writes {
		for idle := steps.Load(); steps.Load() == idle && !t.Failed(); { // until the store is under way again
			runtime.Gosched()
		}
		before := steps.Load()
		_, err := store.DB().ExecContext(t.Context(), `INSERT INTO notes VALUES (1)`)
		if waited = append(waited, steps.Load()-before); !assert.NoError(t, err) {
			break
		}
	}
	done.Store(true)
	wg.Wait()
	slices.Sort(waited)
	require.LessOrEqual(t, waited[len(waited)*3/4], int64(3), "commits of the store during one write: %v", waited)
}

func TestAWriteWaitsForAnotherProcessUntilItsCallerGivesUp(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	run := sqltest.Start(t, open(t, path), "a")
	tx, err := open(t, path).DB().BeginTx(t.Context(), nil)
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, run.Step(ctx), context.DeadlineExceeded)
	stepped := make(chan error)
	go func() { stepped <- run.Step(t.Context()) }()
	require.NoError(t, tx.Rollback())
	require.NoError(t, <-stepped)
}

func TestEntriesTakeLittleMoreRoomThanTheirBodies(t *testing.T) {
	t.Parallel()
	store := open(t, newPath(t))
	thread := sqltest.LongChat(t, store)
	size := count(t, store, `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`)
	t.Log(size, "bytes")
	require.Less(t, size, 1_900_000)

	run := sqltest.Start(t, store, "other")
	run.Next.Requests, run.Next.Metadata = []string{"r"}, map[string]string{"k": "v"}
	require.NoError(t, run.Step(t.Context()))
	require.NoError(t, store.Delete(t.Context(), run.Next.Lease))
	require.Equal(t, sqltest.Stored(t, store, thread), count(t, store, `SELECT count(*) FROM (
		SELECT 1 FROM superstep_entries UNION ALL SELECT 1 FROM superstep_requests UNION ALL SELECT 1 FROM superstep_metadata)`))
}
