package sqlite_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint/internal/sqltest"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
)

// This test is not parallel, since root, whom no permission stops, has the whole
// process act as another user for it.
func TestAFileThatMayNotBeWrittenIsNamedAndLeftAsItWas(t *testing.T) {
	if os.Geteuid() == 0 {
		const nobody = 65534
		require.NoError(t, syscall.Seteuid(nobody))
		t.Cleanup(func() { require.NoError(t, syscall.Seteuid(0)) })
	}
	ctx, path := t.Context(), newPath(t)
	dir, store := filepath.Dir(path), open(t, path)
	require.NoError(t, sqltest.Start(t, store, "a").Step(ctx))
	require.NoError(t, store.Close())
	before := contents(t, dir)

	require.NoError(t, os.Chmod(path, 0o444))
	_, err := sqlite.Open(ctx, path)
	require.ErrorIs(t, err, fs.ErrPermission)
	reader, err := sqlite.OpenReadOnly(ctx, path)
	require.NoError(t, err)
	require.Equal(t, 1, sqltest.Stored(t, reader, "a"))
	require.NoError(t, reader.Close())

	require.NoError(t, os.Chmod(path, 0o446))
	_, err = sqlite.OpenReadOnly(ctx, path)
	require.ErrorContains(t, err, "read a copy")

	require.NoError(t, os.Chmod(path, 0o644))
	require.NoError(t, os.Chmod(dir, 0o555))
	_, old := sqlite.Open(ctx, path)
	_, missing := sqlite.Open(ctx, path+"2")
	require.NoError(t, os.Chmod(dir, 0o755))
	require.ErrorContains(t, old, "its directory")
	require.ErrorContains(t, missing, "its directory")
	require.Equal(t, before, contents(t, dir))
}
