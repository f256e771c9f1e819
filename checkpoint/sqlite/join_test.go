package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint/sqlite"
)

func TestAJoinedWriteIsMadeAtMostOnceAndKeptOnlyIfItSucceeds(t *testing.T) {
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "joined.db"))
	require.NoError(t, err)
	defer store.Close()
	_, err = store.DB().Exec(`CREATE TABLE notes (n INTEGER)`)
	require.NoError(t, err)
	joiner := store.DB().Driver().(interface {
		Join(context.Context, func(func(string) (*sql.Stmt, error)) error) error
	})

	var calls [64]int
	var errs [64]error
	var writers sync.WaitGroup
	for n := range calls {
		writers.Go(func() {
			errs[n] = joiner.Join(t.Context(), func(prepare func(string) (*sql.Stmt, error)) error {
				calls[n]++
				insert, err := prepare(`INSERT INTO notes VALUES (?)`)
				if err == nil {
					_, err = insert.Exec(n)
				}
				if n%16 == 15 {
					return errors.New("it has changed its mind")
				}
				return err
			})
		})
	}
	writers.Wait()
	for n, failure := range errs {
		var kept int
		require.NoError(t, store.DB().QueryRow(`SELECT count(*) FROM notes WHERE n = ?`, n).Scan(&kept))
		assert.Equal(t, 1, calls[n])
		assert.Equal(t, failure == nil, kept == 1, "write %d: %v", n, failure)
		assert.True(t, n%16 != 15 || failure != nil)
	}
}
