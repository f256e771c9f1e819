package sqlite_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/internal/sqltest"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
)

func TestReadingThroughALinkLeavesACrashedWritersLogAlone(t *testing.T) {
	t.Parallel()
	path, crashed, link := newPath(t), newPath(t), newPath(t)
	require.NoError(t, sqltest.Start(t, open(t, path), "a").Step(t.Context()))
	require.NoError(t, os.CopyFS(filepath.Dir(crashed), os.DirFS(filepath.Dir(path))))
	if err := os.Symlink(crashed, link); err != nil {
		t.Skip("no links here:", err)
	}
	reader, err := sqlite.OpenReadOnly(t.Context(), link)
	require.NoError(t, err)
	require.Equal(t, 1, sqltest.Stored(t, reader, "a"))
	require.NoError(t, reader.Close())
	require.FileExists(t, crashed+"-wal")
}

func TestCommitsAskMacOSToFlushTheDrive(t *testing.T) {
	t.Parallel()
	require.Equal(t, 1, count(t, open(t, newPath(t)), `PRAGMA fullfsync`))
}

func TestAFullDiskMayBeRetriedAndIsNotAHooksFault(t *testing.T) {
	t.Parallel()
	store := open(t, newPath(t))
	exec(t, store.DB(), `CREATE TABLE scans (image)`)
	run := sqltest.Start(t, store, "a")
	withRoomFor := func(pages string) checkpoint.Hook {
		return sqltest.Hook(t, func(ctx context.Context) error {
			return sqlite.OnCommit(ctx, func(ctx context.Context, tx *sql.Tx) error {
				_, err := tx.ExecContext(ctx, `PRAGMA max_page_count = `+pages+`; INSERT INTO scans VALUES (zeroblob(100000))`)
				return err
			})
		})
	}
	err := run.Step(t.Context(), withRoomFor("1"))
	require.ErrorIs(t, err, checkpoint.ErrUnavailable)
	require.NotErrorAs(t, err, new(*checkpoint.HookError))
	require.ErrorContains(t, err, "disk is full")
	require.NoError(t, run.Step(t.Context(), withRoomFor("1000")))
	require.Equal(t, 1, count(t, store, `SELECT count(*) FROM scans`))
}

func TestTheLogIsCutBackThoughReadsAlwaysOverlap(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	store := open(t, path)
	run := sqltest.Start(t, store, "a")
	read := func() *sql.Tx {
		tx, err := store.DB().BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
		require.NoError(t, err)
		require.NoError(t, tx.QueryRowContext(t.Context(), `SELECT count(*) FROM superstep_threads`).Scan(new(int)))
		return tx
	}
	size := func() int64 {
		info, err := os.Stat(path + "-wal")
		require.NoError(t, err)
		return info.Size()
	}
	small, reading := run.Next.Entries[0].Body, read()
	run.Next.Entries[0].Body = make([]byte, 17<<20)
	require.NoError(t, run.Step(t.Context()))
	run.Next.Entries[0].Body = small
	require.Greater(t, size(), int64(17<<20))

	// A read is open across every commit, and ends only once the next has begun.
	for range 100 {
		stepped := make(chan error, 1)
		want := run.Next.Revision + 1
		go func() { stepped <- run.Step(t.Context()) }()
		for done := false; !done; {
			select {
			case err := <-stepped:
				require.NoError(t, err)
				done = true
			default:
			}
			if count(t, store, `SELECT revision FROM superstep_threads`) == int(want) {
				next := read()
				require.NoError(t, reading.Rollback())
				reading = next
			}
		}
	}
	require.NoError(t, reading.Rollback())
	require.LessOrEqual(t, size(), int64(16<<20))
}
