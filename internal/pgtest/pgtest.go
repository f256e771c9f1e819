// Package pgtest gives tests a real Postgres.
//
// It uses the server whose URL is in SUPERSTEP_TEST_POSTGRES, or else starts a
// scratch one when it is first needed. Where neither is possible the test is
// skipped, or fails if CI is set. A package that calls [URL] needs
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/internal/scratchpg"
)

var (
	scratch atomic.Pointer[scratchpg.Server]
	skipped atomic.Pointer[error]
)

var serverURL = sync.OnceValues(func() (string, error) {
	if url := os.Getenv("SUPERSTEP_TEST_POSTGRES"); url != "" {
		return url, nil
	}
	server, err := scratchpg.Start(context.Background(), scratchpg.Options{})
	if err != nil {
		return "", err
	}
	scratch.Store(server)
	return server.URL(), nil
})

// Main runs the tests, stops the scratch server if they started one, and exits.
func Main(m *testing.M) {
	code := m.Run()
	if reason := skipped.Load(); reason != nil {
		fmt.Fprintln(os.Stderr, "skipped tests that need Postgres:", *reason)
	}
	if server := scratch.Load(); server != nil {
		if err := server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "stopping the scratch Postgres:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// URL names a new empty database, which is dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	server, err := serverURL()
	skipIfMissing(t, err)
	u, err := url.Parse(server)
	require.True(t, err == nil && u.Scheme != "", "SUPERSTEP_TEST_POSTGRES must be a postgres:// URL")

	name := "test_" + strings.ToLower(rand.Text())
	Exec(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { Exec(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	u.Path = "/" + name
	return u.String()
}

// Pooler puts pgbouncer, in transaction mode, in front of the database at url
// until the test ends, and returns the URL that goes through it.
func Pooler(t testing.TB, url string) string {
	t.Helper()
	pooler, err := scratchpg.StartPooler(t.Context(), url)
	skipIfMissing(t, err)
	t.Cleanup(func() { require.NoError(t, pooler.Close()) })
	return pooler.URL()
}

// Server starts a server for this test alone, to stop and restart or to time.
func Server(t testing.TB, opts scratchpg.Options) *scratchpg.Server {
	t.Helper()
	server, err := scratchpg.Start(t.Context(), opts)
	skipIfMissing(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return server
}

// Exec runs statements on a connection of their own. It works in a Cleanup too.
func Exec(t testing.TB, url, sql string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	_, err = conn.Exec(ctx, sql)
	require.NoError(t, errors.Join(err, conn.Close(ctx)))
}

func skipIfMissing(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, scratchpg.ErrNotInstalled) && os.Getenv("CI") == "" {
		skipped.Store(&err)
		t.Skip("skipped:", err)
	}
	require.NoError(t, err)
}
